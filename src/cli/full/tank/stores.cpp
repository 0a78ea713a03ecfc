#include "cli/full/tank/stores.h"

#include "cli/console.h"
#include "tank/stores/shark.h"
#include "tank/stores/shark_names.h"
#include "tank/stores/sunnypilot.h"

namespace camber::cli {
namespace {

void require_layout(std::string_view needed, const std::string& layout, std::string_view flag, bool is_given) {
  if (is_given && layout != needed) reject("{} has a meaning only with --layout {}", flag, needed);
}

tank::Catalogue read_catalogue_at(const std::string& location) {
  const tank::Observer observer = noting_observer();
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

}  // namespace

std::unique_ptr<tank::Layout> open_shark(const StoreFlags& flags, const tank::Cache& cache) {
  return tank::shark_layout(cache, flags.listed_version);
}

std::unique_ptr<tank::Layout> open_sunnypilot(const StoreFlags& flags, const tank::Cache& cache) {
  return tank::sunnypilot_layout(cache, flags.selector_version ? tank::SelectorVersions::parse(*flags.selector_version)
                                                               : tank::SelectorVersions());
}

void check_layout_flags(const StoreFlags& flags) {
  require_layout("camber", flags.layout, "--trust", !flags.trusted_keys.empty());
  require_layout("camber", flags.layout, flags.target.empty() ? "--device" : "--target", !flags.machine().empty());
  require_layout("shark", flags.layout, "--version, in a listing,", !flags.listed_version.empty());
  require_layout("sunnypilot", flags.layout, "--selector-version", flags.selector_version.has_value());
}

tank::Selector as_cached(const tank::Cache& cache, const tank::Selector& typed) {
  const tank::Selector flat = {tank::SharkEntry{typed.name}.flat_name(), typed.version, typed.variant};
  bool is_sharks = false;
  for (const tank::Records& records : {cache.entries(), cache.started()}) {
    for (const tank::Record& record : records.readable) {
      if (record.offer.id.name == typed.name) return typed;
      is_sharks = is_sharks || (record.query.layout == "shark" && record.offer.id.name == flat.name);
    }
  }
  return is_sharks ? flat : typed;
}

std::vector<Option> SharkFlags::added_to(std::vector<Option> options) {
  options.insert(options.end(), {{"--frontend", "NAME", &frontend_, "For shark: torch (the default), tf or tflite"},
                                 {"--batch-size", "N", &batch_size_, "For shark: the model's batch size (default 1)"},
                                 {"--dynamic", "", &is_dynamic_, "For shark: the model with dynamic shapes"},
                                 {"--tuned", "NAME", &tuned_, "For shark: the model tuned for this, such as cuda"}});
  return options;
}

void SharkFlags::apply_to(tank::Selector& wanted, const std::string& layout) const {
  constexpr std::string_view kFlags = "--frontend, --batch-size, --dynamic or --tuned";
  const bool is_given = frontend_ || batch_size_ || is_dynamic_ || tuned_;
  require_layout("shark", layout, kFlags, is_given);
  if (layout != "shark") return;
  if (is_given && !wanted.variant.empty()) reject("--variant cannot be given with {}", kFlags);
  tank::SharkEntry entry = tank::SharkEntry::of(wanted);
  entry.frontend = frontend_.value_or(entry.frontend);
  entry.batch_size = batch_size_.value_or(entry.batch_size);
  entry.is_dynamic = entry.is_dynamic || is_dynamic_;
  entry.tuned = tuned_.value_or(entry.tuned);
  entry.check();
  wanted = {entry.flat_name(), wanted.version, entry.variant()};
}

std::vector<Option> BundleFlags::added_to(std::vector<Option> options) {
  options.insert(options.end(),
                 {{"--meta-from", "CATALOGUE.json", &catalogue_, "Copy a sunnypilot bundle's names and overrides"},
                  {"--bundle", "BUNDLE", &bundle_, "Its short name, display name or ref (default: NAME's last part)"}});
  return options;
}

void BundleFlags::apply_to(const std::string& entry, Properties& meta, ModelOptions& options) const {
  if (bundle_ && !catalogue_) reject("--bundle needs --meta-from");
  if (!catalogue_) return;
  const tank::Catalogue catalogue = read_catalogue_at(*catalogue_);
  tank::Bundle bundle = bundle_ ? catalogue.find({*bundle_}) : bundle_named_like(entry, catalogue);
  for (const char* key : {"short_name", "display_name"}) meta.emplace(key, bundle.meta.at(key));
  meta.insert(bundle.overrides.begin(), bundle.overrides.end());
  if (!options.openpilot) return note("without --openpilot, the bundle's overrides are only shown, and smooth nothing");
  for (const std::string axis : {"lat", "long"}) {
    bundle.overrides.emplace(axis, "0");  // sunnypilot's default, which is not camber's
    options.settings.emplace(axis + "_smooth", bundle.overrides.at(axis));
  }
}

}  // namespace camber::cli
