#include "tools/tank/bundle_settings.h"

#include <algorithm>

#include "compiler/onnx/describe.h"
#include "openpilot/model/heads.h"
#include "tank/source.h"
#include "tank/stores/catalogue.h"

namespace camber {
namespace {

// sunnypilot's generations from which curvature is smoothed, and from which it comes from the plan and is not fed back.
constexpr int kFirstSmoothed = 10;
constexpr int kFirstFromPlan = 11;

tank::Catalogue read_catalogue_at(const std::string& location, const Observer& observer) {
  tank::Source source(location, {}, observer);
  try {
    const std::optional<std::string> text = source.read("");
    if (!text) throw tank::Unavailable(formatted("{} was not found", in_quotes(source.location())));
    return {*text, source.location(), {}, observer};
  } catch (const tank::Unavailable& failure) {
    if (source.is_folder()) reject("{}", failure.what());
    throw;
  }
}

tank::Bundle bundle_named_like(const std::string& entry, const tank::Catalogue& catalogue) try {
  return catalogue.find({entry.substr(entry.rfind('/') + 1)});
} catch (const Error& failure) {
  reject("{}; --bundle names the one to copy", failure.what());
}

bool has_head(const tank::Upload& upload, const char* name) {
  return std::ranges::any_of(upload.models, [&](const tank::Upload::Model& model) {
    return openpilot::find_head(describe_onnx(model.file).output_slices, name) != nullptr;
  });
}

Properties settings_of(tank::Bundle bundle, const tank::Upload& upload) {
  bundle.overrides.insert({{"lat", "0"}, {"long", "0"}});  // sunnypilot's defaults, which are not camber's
  Properties settings = {{"lat_smooth", bundle.generation >= kFirstSmoothed ? bundle.overrides.at("lat") : "0"},
                         {"long_smooth", bundle.overrides.at("long")}};
  if (has_head(upload, "action")) {
    settings["action"] = "lateral-accel";
  } else if (bundle.generation >= kFirstFromPlan && has_head(upload, "plan")) {
    settings["curvature"] = "plan";
  }
  if (bundle.generation >= kFirstFromPlan) settings["prev_curvature"] = "zero";
  return settings;
}

}  // namespace

void copy_bundle(const std::string& catalogue_location, const std::optional<std::string>& bundle_name,
                 tank::Upload& upload, const Observer& observer) {
  const tank::Catalogue catalogue = read_catalogue_at(catalogue_location, observer);
  const tank::Bundle bundle =
      bundle_name ? catalogue.find({*bundle_name}) : bundle_named_like(upload.id.name, catalogue);
  for (const char* key : {"short_name", "display_name"}) upload.meta.emplace(key, bundle.meta.at(key));
  upload.meta.insert(bundle.overrides.begin(), bundle.overrides.end());
  if (upload.options.openpilot) return upload.options.settings.merge(settings_of(bundle, upload));
  observer.note("without --openpilot, the bundle's overrides are only shown, and smooth nothing");
}

}  // namespace camber
