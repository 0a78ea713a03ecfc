#include "tank/onnx/onnx_layout.h"

#include "tank/member_json.h"

namespace camber::tank {
namespace {

constexpr size_t kVersionDigits = 12;

}  // namespace

Offer OnnxEntry::offer(const std::string& name, const std::string& variant, const Properties& meta) const {
  Json json = {{"recipe", recipe.text()}, {"provenance", Json::parse(provenance)}, {"models", Json::array()}};
  for (const auto& [model, data] : models) json["models"].emplace_back(json_of(model))["data"] = json_of(data);
  const std::vector<Member> files = members();
  const std::string hashes = joined(files, "\n", [](const Member& file) { return file.digest.sha256; });
  const std::string revision = files.size() == 1 ? hashes : sha256_of(hashes);
  return {{name, revision.substr(0, kVersionDigits), variant}, meta, revision, canonical(json)};
}

OnnxEntry OnnxEntry::of(const Offer& offer) {
  const Json json = Json::parse(offer.manifest);
  OnnxEntry entry = {
      Recipe::parse(member<std::string>(json, "recipe")), {}, canonical(member<Json>(json, "provenance"))};
  for (const Json& model : member<std::vector<Json>>(json, "models")) {
    entry.models.push_back({member_of(model), members_of(model, "data")});
  }
  return entry;
}

std::vector<Member> OnnxEntry::members() const {
  std::vector<Member> files;
  for (size_t index = 0; index < models.size(); ++index) {
    const auto add = [&](const Member& file) { files.push_back({model_member_name(index, file.name), file.digest}); };
    add(models[index].model);
    for (const Member& file : models[index].data) add(file);
  }
  return files;
}

OnnxLayout::OnnxLayout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe)
    : cache_(cache), machine_(std::move(machine)), recipe_(std::move(recipe)) {}

Offer OnnxLayout::resolve(Source& source, const Selector& wanted, Patience patience, Draft& draft) {
  Offer offer = current(source, wanted, patience, draft);
  if (wanted.version.empty() || wanted.version == offer.id.version) return offer;
  throw Absent(formatted("there is no version {} of {}; it is at {}", in_quotes(wanted.version), in_quotes(wanted.name),
                         in_quotes(offer.id.version)));
}

Contents OnnxLayout::obtain(Source& source, const Offer& offer, Draft& draft, const Record* /*earlier*/) {
  machine_->require_compiler();
  const OnnxEntry entry = OnnxEntry::of(offer);
  gather(source, entry, draft);
  Contents contents = {entry.members(), {{"golden_by", "interpreter"}}};
  const Path folder = draft.lay_out(contents.members);
  std::vector<Path> models;
  for (const ModelFiles& files : entry.models)
    models.push_back(folder / model_member_name(models.size(), files.model.name));

  const Observer& observer = cache_.observer();
  const Path scratch = draft.scratch();
  observer.progress("compile", 0, 0);
  machine_->build({.options = entry.recipe.options, .precision = entry.recipe.precision}, models, scratch);
  observer.progress("check", 0, 1);
  if (const auto difference = machine_->check(scratch / kArtifactName, scratch / kInputsName, scratch / kGoldenName)) {
    throw Mismatch(
        formatted("{} does not give the interpreter's outputs on this machine: {}", offer.id.describe(), *difference));
  }
  observer.progress("check", 1, 1);
  for (const char* name : {kGoldenName, kInputsName, kArtifactName}) {
    contents.members.insert(contents.members.begin(), draft.adopt(name, scratch / name));
  }
  return contents;
}

bool OnnxLayout::can_use(const Record& record) {
  const auto misfit = machine_->misfit_of(cache_.path_of(record), record.offer.id.name);
  if (misfit) cache_.observer().note(formatted("passing over the cached {}: {}", record.offer.id.describe(), *misfit));
  return !misfit;
}

bool OnnxLayout::runs(const Record& record) {
  return admits(record.offer.id, record.offer) && !machine_->misfit_of(cache_.path_of(record), record.offer.id.name);
}

bool OnnxLayout::could_mean(const Source& /*source*/, const Selector& wanted, const Selector& entry) {
  return entry.variant == variant_for(wanted);
}

std::vector<ListedOffer> OnnxLayout::list(Source& source) {
  reject("{} is one model, so there is nothing to list; pull it", in_quotes(source.location()));
}

std::string OnnxLayout::variant_for(const Selector& wanted) {
  return wanted.variant.empty() ? kDefaultVariant : wanted.variant;
}

}  // namespace camber::tank
