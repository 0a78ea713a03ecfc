#include "tank/tree/manifest.h"

#include <algorithm>
#include <set>

#include "tank/member_json.h"

namespace camber::tank {
namespace {

constexpr uint64_t kManifestFormat = 1;

// In the order of CodeFormat.
constexpr std::array<std::string_view, 4> kCodeFormats = {"elf", "cubin", "ptx", "opencl-c"};

Json json_of(const Variant& variant) {
  std::set<std::string_view> formats;
  for (const auto& code : variant.code) {
    const auto number = static_cast<size_t>(code.format);
    formats.insert(number < kCodeFormats.size() ? kCodeFormats.at(number) : "unknown");
  }
  return {{"target", variant.target},
          {"precision", name_of(variant.precision)},
          {"abi", variant.abi_version},
          {"toolchain", variant.toolchain},
          {"code", formats},
          {"float64", std::ranges::any_of(variant.kernels, &Kernel::uses_float64)}};
}

Variant variant_of(const Json& json) {
  Variant variant = {
      .target = member<std::string>(json, "target"),
      .abi_version = static_cast<uint32_t>(std::min<uint64_t>(member<uint64_t>(json, "abi"), UINT32_MAX)),
      .toolchain = member<std::string>(json, "toolchain"),
      .kernels = {{.uses_float64 = member<bool>(json, "float64")}}};
  for (const std::string& format : member<std::vector<std::string>>(json, "code")) {
    variant.code.push_back({static_cast<CodeFormat>(std::ranges::find(kCodeFormats, format) - kCodeFormats.begin())});
  }
  return variant;
}

Json options_of(const Manifest& manifest) {
  Json json = {{"openpilot", manifest.options.openpilot},
               {"precision", name_of(manifest.precision)},
               {"shapes", manifest.options.shapes},
               {"states", manifest.options.states},
               {"settings", manifest.options.settings}};
  if (!manifest.options.least_shapes.empty()) json["least_shapes"] = manifest.options.least_shapes;
  return json;
}

void read_options(const Json& json, Manifest& manifest) {
  manifest.options = {.openpilot = member<bool>(json, "openpilot"),
                      .shapes = member<std::map<std::string, Shape>>(json, "shapes"),
                      .states = member<Properties>(json, "states"),
                      .settings = member<Properties>(json, "settings")};
  const auto precision = member<std::string>(json, "precision");
  if (precision != "exact" && precision != "fast") reject("its precision is {}", in_quotes(precision));
  manifest.precision = precision == "fast" ? Precision::Fast : Precision::Exact;
  if (json.contains("least_shapes"))
    manifest.options.least_shapes = member<std::map<std::string, Shape>>(json, "least_shapes");
  if (json.contains("bound")) manifest.bound = member_of(json["bound"]);
}

Manifest manifest_of(const Json& json, const Offer& offer) {
  Manifest manifest = {offer.id, offer.meta};
  read_options(member<Json>(json, "options"), manifest);
  for (const Json& model : member<std::vector<Json>>(json, "models")) {
    manifest.models.push_back({member_of(model), members_of(model, "data")});
  }
  if (manifest.models.empty()) reject("it has no model");
  const auto goldens = member<Json>(json, "goldens");
  manifest.inputs = member_of(member<Json>(goldens, "inputs"));
  manifest.golden = member_of(member<Json>(goldens, "outputs"));
  manifest.golden_by = member<std::string>(goldens, "by");
  for (const Json& artifact : member<std::vector<Json>>(json, "artifacts")) {
    manifest.artifacts.push_back({member_of(artifact), member<uint64_t>(artifact, "format")});
    for (const Json& variant : member<std::vector<Json>>(artifact, "variants")) {
      manifest.artifacts.back().variants.push_back(variant_of(variant));
    }
  }
  return manifest;
}

}  // namespace

std::string serialise_options(const Manifest& manifest) try {
  return canonical(options_of(manifest));
} catch (const Json::type_error&) {
  reject("an entry's names and settings must be UTF-8");
}

Manifest parse_options(const std::string& text) {
  Manifest manifest;
  read_options(parse_document(text, "the record"), manifest);
  return manifest;
}

std::string model_member_name(size_t model, const std::string& file) {
  return formatted("onnx/{}/{}", model + 1, file);
}

std::string serialise(const Manifest& manifest) {
  Json json = json_of(manifest.id);
  json["format"] = kManifestFormat;
  json["meta"] = manifest.meta;
  json["options"] = options_of(manifest);
  if (manifest.bound) json["options"]["bound"] = json_of(*manifest.bound);
  for (const auto& [model, data] : manifest.models) json["models"].emplace_back(json_of(model))["data"] = json_of(data);
  json["goldens"] = {
      {"by", manifest.golden_by}, {"inputs", json_of(manifest.inputs)}, {"outputs", json_of(manifest.golden)}};
  json["artifacts"] = Json::array();
  for (const Precompiled& artifact : manifest.artifacts) {
    Json& listed = json["artifacts"].emplace_back(json_of(artifact.file));
    listed["format"] = artifact.format_version;
    listed["variants"] = Json::array();
    for (const Variant& variant : artifact.variants) listed["variants"].push_back(json_of(variant));
  }
  try {
    return canonical(json);
  } catch (const Json::type_error&) {
    reject("an entry's names, settings and meta must be UTF-8");
  }
}

Manifest parse_manifest(const Offer& offer) {
  const Json json = parse_document(offer.manifest, "the manifest");
  try {
    if (member<uint64_t>(json, "format") <= kManifestFormat) return manifest_of(json, offer);
  } catch (const Error& fault) {
    reject("the manifest of {} is not valid: {}", offer.id.describe(), fault.what());
  }
  throw NewerFormat(formatted("{} needs a newer camber", offer.id.describe()));
}

}  // namespace camber::tank
