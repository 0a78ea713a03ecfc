#include "tank/onnx/recipe.h"

#include "tank/json.h"

namespace camber::tank {

std::string Recipe::variant_of(const std::string& plain_variant) const {
  const std::string variant = plain_variant.empty() ? kDefaultVariant : plain_variant;
  return is_plain() ? variant : formatted("{}+{}", variant, sha256_of(text()).substr(0, 8));
}

bool Recipe::is_plain() const { return text() == Recipe().text(); }

std::string Recipe::text() const {
  Json json = Json::parse(serialise_options({.options = options, .precision = precision}));
  json["constants"] = Json::array();
  for (const auto& [name, value] : options.bound) {
    if (!is_utf8(name)) reject("{} is not UTF-8", in_quotes(name));
    json["constants"].push_back(
        {{"name", name}, {"dtype", value.dtype()}, {"shape", value.shape()}, {"bytes", to_hex(value.bytes().text())}});
  }
  return canonical(json);
}

Recipe Recipe::parse(const std::string& text) {
  const Manifest manifest = parse_options(text);
  Recipe recipe = {manifest.options, manifest.precision};
  for (const Json& constant : member<std::vector<Json>>(Json::parse(text), "constants")) {
    const std::string bytes = from_hex(member<std::string>(constant, "bytes")).value_or("");
    recipe.options.bound[member<std::string>(constant, "name")] = Tensor::of(
        member<DType>(constant, "dtype"), member<Shape>(constant, "shape"), std::vector(bytes.begin(), bytes.end()));
  }
  return recipe;
}

}  // namespace camber::tank
