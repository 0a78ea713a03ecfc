#include "tank/onnx/file_layout.h"

#include "tank/json.h"

namespace camber::tank {
namespace {

class FileLayout final : public OnnxLayout {
 public:
  FileLayout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe, std::string sha256)
      : OnnxLayout(cache, std::move(machine), std::move(recipe)), sha256_(std::move(sha256)) {}

  bool admits(const Selector& /*wanted*/, const Offer& cached) override {
    return sha256_.empty() || OnnxEntry::of(cached).models.front().model.digest.sha256 == sha256_;
  }

 private:
  // A server's dates and tags can miss a change, so only the bytes say which version it has.
  Offer current(Source& source, const Selector& wanted, Patience /*patience*/, Draft& draft) override {
    const std::string name = is_safe_name(source.file_name()) ? source.file_name() : "model.onnx";
    ModelFiles files = {draft.fetch(source, {{.name = name, .sha256 = sha256_}}).front()};
    std::vector<RemoteFile> data;
    for (const Path& path : data_named_by(files.model, source)) {
      data.push_back({.path = path.lexically_normal(), .name = path.lexically_normal()});
    }
    if (!data.empty()) {
      Source folder = source.parent();
      files.data = draft.fetch(folder, data);
      if (!sha256_.empty()) cache().observer().note("the SHA-256 covers the ONNX file, but not its external data");
    }
    const OnnxEntry entry = {recipe(), {files}, canonical(sha256_)};
    fetched_ = entry.members();
    return entry.offer(wanted.name, variant_for(wanted));
  }

  std::set<Path> data_named_by(const Member& model, const Source& source) const try {
    return machine().data_named_by(cache().object_path(model.digest.sha256));
  } catch (const Error& fault) {
    reject("{} did not give an ONNX model: {}", in_quotes(source.location()), fault.what());
  }

  void gather(Source& source, const OnnxEntry& entry, Draft& draft) override {
    if (entry.members() == fetched_) return;
    const auto& [model, data] = entry.models.front();
    draft.fetch(source, {{"", model.name, model.digest.size, model.digest.sha256}});
    for (const auto& [name, digest] : data) {
      Source folder = source.parent();
      draft.fetch(folder, {{name, name, digest.size, digest.sha256}});
    }
  }

  std::string sha256_;
  std::vector<Member> fetched_;
};

}  // namespace

std::unique_ptr<Layout> file_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                    std::string sha256) {
  return std::make_unique<FileLayout>(cache, std::move(machine), std::move(recipe), std::move(sha256));
}

std::string required_sha256_of(const Offer& offer) { return Json::parse(OnnxEntry::of(offer).provenance); }

}  // namespace camber::tank
