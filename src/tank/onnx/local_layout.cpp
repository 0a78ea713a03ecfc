#include "tank/onnx/local_layout.h"

#include "tank/parts.h"

namespace camber::tank {
namespace {

class LocalLayout final : public OnnxLayout {
 public:
  LocalLayout(const Cache& cache, std::unique_ptr<Machine> given_machine, Recipe given_recipe,
              const std::vector<Path>& models)
      : OnnxLayout(cache, std::move(given_machine), std::move(given_recipe)), entry_{recipe()} {
    for (const Path& model : models) {
      ModelFiles& files = entry_.models.emplace_back(ModelFiles{add(model, model.filename())});
      for (const Path& name : machine().data_named_by(model)) {
        files.data.push_back(add(model.parent_path() / name, name.lexically_normal()));
      }
    }
  }

  // What was made of other files does not stand in for these, unless a pin asks for it.
  bool admits(const Selector& wanted, const Offer& cached) override {
    return originals_.empty() || !wanted.version.empty() || OnnxEntry::of(cached).members() == entry_.members();
  }

 private:
  Member add(const Path& file, const std::string& name) {
    if (!is_safe_name(name)) reject("the cache cannot hold a file named {}", in_quotes(name));
    const Digest digest = read_parts(file);
    originals_[digest.sha256] = file;
    return {name, digest};
  }

  [[noreturn]] static void fail_without_files() {
    throw Unavailable("the entry was made on this machine, and takes its ONNX files to make again; give --fallback");
  }

  Offer current(Source& /*source*/, const Selector& wanted, Patience /*patience*/, Draft& /*draft*/) override {
    if (originals_.empty()) fail_without_files();
    return entry_.offer(wanted.name, variant_for(wanted));
  }

  void gather(Source& /*source*/, const OnnxEntry& entry, Draft& draft) override {
    for (const auto& [name, digest] : entry.members()) {
      if (digest_of_file(cache().object_path(digest.sha256)) == digest) continue;
      if (!originals_.contains(digest.sha256)) fail_without_files();
      const Path copy = draft.scratch() / digest.sha256;
      copy_parts(originals_.at(digest.sha256), digest, copy);
      draft.adopt(name, copy);
    }
  }

  OnnxEntry entry_;
  std::map<std::string, Path> originals_;  // by SHA-256
};

}  // namespace

std::unique_ptr<Layout> local_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                     const std::vector<Path>& models) {
  return std::make_unique<LocalLayout>(cache, std::move(machine), std::move(recipe), models);
}

}  // namespace camber::tank
