#include "tank/stores/carrot.h"

#include <algorithm>

#include "tank/stores/fields.h"
#include "tank/tree/index.h"

namespace camber::tank {
namespace {

struct CarrotModel {
  std::string id;
  std::string base_url;
  Properties meta;
  std::vector<ModelFiles> files;

  bool is_titled(const std::string& name) const { return meta.contains("name") && meta.at("name") == name; }
};

CarrotModel model_of(const Json& json) {
  CarrotModel model = {member<std::string>(json, "id"), member<std::string>(json, "base_url"), scalars_of(json)};
  if (model.id.empty()) reject("its \"id\" is empty");
  if (!is_web_url(model.base_url)) reject("{} is not an http(s) URL", in_quotes(concealed(model.base_url)));
  model.meta.erase("id");
  model.meta.erase("base_url");
  for (const auto& [name, file] : member<std::map<std::string, Json>>(json, "files")) {
    if (!is_safe_name(name) || name.find('/') != std::string::npos)
      reject("{} is not a plain file name", in_quotes(name));
    if (name.ends_with(".onnx")) model.files.push_back({{name, {member<uint64_t>(file, "size"), hash_in(file)}}});
  }
  if (model.files.empty()) reject("it lists no ONNX file");
  return model;
}

// The signature covers all but itself and the key's name.
Endorsement endorsement_of(Json catalogue, const std::vector<std::string>& trusted_keys) {
  const std::string signature = scalars_of(catalogue)["signature"];
  if (signature.empty()) return {.why_none = "its catalogue is not signed"};
  catalogue.erase("signature");
  catalogue.erase("key_id");
  for (const std::string& key : trusted_keys) {
    if (is_signed_by(key, canonical(catalogue), to_hex(from_base64(signature).value_or("")))) return {key};
  }
  return {.why_none =
              "its catalogue's signature is not by a trusted key, or the catalogue was changed after it was signed"};
}

class CarrotLayout final : public OnnxLayout {
 public:
  CarrotLayout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe, std::vector<std::string> keys)
      : OnnxLayout(cache, std::move(machine), std::move(recipe)), trusted_keys_(std::move(keys)) {}

  Contents obtain(Source& source, const Offer& offer, Draft& draft, const Record* earlier) override {
    Contents contents = OnnxLayout::obtain(source, offer, draft, earlier);
    const Endorsement endorsement = endorsement_of(catalogue_in(offer), trusted_keys_);
    if (endorsement.signer) contents.details["signer"] = *endorsement.signer;
    return contents;
  }

  bool admits(const Selector& /*wanted*/, const Offer& cached) override {
    const std::optional<std::string> distrust = distrust_of(catalogue_in(cached));
    if (distrust) cache().observer().note(formatted("passing over the cached {}: {}", cached.id.describe(), *distrust));
    return !distrust;
  }

  bool is_called(const Offer& offer, const std::string& name) override {
    return offer.id.name == name || CarrotModel{.meta = offer.meta}.is_titled(name);
  }

  std::vector<ListedOffer> list(Source& source) override {
    const Json catalogue = read(source, Patience::Full, true);
    std::optional<std::string> obstacle = distrust_of(catalogue);
    if (obstacle) obstacle = "--trust refuses every entry: " + *obstacle;
    if (!obstacle) obstacle = obstacle_to([&] { machine().require_compiler(); });
    std::vector<ListedOffer> listed;
    for (const CarrotModel& model : models_in(catalogue, source)) {
      uint64_t size = 0;
      for (const ModelFiles& file : model.files) size += file.model.digest.size;
      listed.push_back(
          {OnnxEntry{recipe(), model.files}.offer(model.id, kDefaultVariant, model.meta), true, size, obstacle});
    }
    return listed;
  }

 private:
  Json read(Source& source, Patience patience, bool may_be_stale) const {
    Json catalogue;
    read_catalogue(cache(), source, "", patience, may_be_stale, [&](const std::string& text) {
      catalogue = parse_document(text, source.location());
      const std::string subject = in_quotes(source.location());
      if (!catalogue.value("models", Json()).is_array()) {
        throw Unavailable(subject + " is not a catalogue of carrot's: it has no list of models");
      }
      if (catalogue.value("version", Json(1)) != 1) {
        throw Unavailable(subject + " has another format than version 1, and needs a newer camber");
      }
    });
    return catalogue;
  }

  std::vector<CarrotModel> models_in(const Json& catalogue, const Source& source) const {
    std::vector<CarrotModel> models;
    for (const auto& item : catalogue["models"].items()) {
      try {
        models.push_back(model_of(item.value()));
      } catch (const Error& fault) {
        const std::string id = scalars_of(item.value())["id"];
        cache().observer().note(formatted("leaving out the model {} of {}: {}", id.empty() ? item.key() : in_quotes(id),
                                          in_quotes(source.location()), fault.what()));
      }
    }
    return models;
  }

  // By its id, or failing that by its name.
  static CarrotModel find(std::vector<CarrotModel> models, const std::string& name, const Source& source) {
    const bool is_id = std::ranges::count(models, name, &CarrotModel::id) > 0;
    std::erase_if(models, [&](const CarrotModel& model) { return is_id ? model.id != name : !model.is_titled(name); });
    if (models.empty()) {
      throw Absent(formatted("{} has no model {}; camber tank list shows those that it has",
                             in_quotes(source.location()), in_quotes(name)));
    }
    if (models.size() > 1)
      reject("{} has {} models called {}", in_quotes(source.location()), models.size(), in_quotes(name));
    return models.front();
  }

  Offer current(Source& source, const Selector& wanted, Patience patience, Draft& /*draft*/) override {
    const Json catalogue = read(source, patience, false);
    if (const auto distrust = distrust_of(catalogue)) reject("--trust refuses {}: {}", wanted.describe(), *distrust);
    const CarrotModel model = find(models_in(catalogue, source), wanted.name, source);
    const OnnxEntry entry = {recipe(), model.files,
                             canonical({{"base_url", model.base_url}, {"catalogue", catalogue}})};
    return entry.offer(model.id, variant_for(wanted), model.meta);
  }

  void gather(Source& source, const OnnxEntry& entry, Draft& draft) override {
    const auto base_url = member<std::string>(Json::parse(entry.provenance), "base_url");
    std::vector<RemoteFile> files;
    for (const ModelFiles& file : entry.models) {
      const auto& [name, digest] = file.model;
      files.push_back({url_under(base_url, name), name, digest.size, digest.sha256});
    }
    draft.fetch(source, files);
  }

  static Json catalogue_in(const Offer& offer) {
    return member<Json>(Json::parse(OnnxEntry::of(offer).provenance), "catalogue");
  }

  std::optional<std::string> distrust_of(const Json& catalogue) const {
    if (trusted_keys_.empty()) return std::nullopt;
    const Endorsement endorsement = endorsement_of(catalogue, trusted_keys_);
    return endorsement.signer ? std::nullopt : std::optional(endorsement.why_none);
  }

  std::vector<std::string> trusted_keys_;
};

}  // namespace

std::unique_ptr<Layout> carrot_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                      std::vector<std::string> trusted_keys) {
  recipe.options.openpilot = true;
  return std::make_unique<CarrotLayout>(cache, std::move(machine), std::move(recipe), std::move(trusted_keys));
}

}  // namespace camber::tank
