#include "tank/tree/push.h"

#include <algorithm>

#include "artifact/reader.h"
#include "tank/disk.h"
#include "tank/net/url.h"
#include "tank/parts.h"

namespace camber::tank {
namespace {

bool have_same_values(const std::map<std::string, Tensor>& a, const std::map<std::string, Tensor>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.shape() == y.second.shape() && x.second.to_doubles() == y.second.to_doubles();
  });
}

// Goldens would not notice other settings, which change what is done with the outputs.
const char* differing_flag(const ModelOptions& a, const ModelOptions& b) {
  if (a.openpilot != b.openpilot) return "--openpilot";
  if (a.settings != b.settings) return "--set";
  if (a.shapes != b.shapes || a.least_shapes != b.least_shapes) return "--shape";
  if (a.states != b.states) return "--state";
  return have_same_values(a.bound, b.bound) ? nullptr : "--bind";
}

void check_artifact(const Artifact& artifact, const Upload& upload, const std::multiset<std::string>& model_hashes,
                    const Observer& observer) {
  const std::string name = in_quotes(artifact.name());
  artifact.verify_all_sections();
  std::multiset<std::string> source_hashes;
  for (const auto& source : artifact.plan().sources) source_hashes.insert(source.sha256);
  if (source_hashes != model_hashes) reject("{} was compiled from other ONNX files than the entry's", name);
  if (const char* flag = differing_flag(artifact.plan().options, upload.options)) {
    reject("{} and the entry differ in {}; give push the options that it was compiled with", name, flag);
  }
  for (const Variant& variant : artifact.plan().variants) {
    if (variant.precision != Precision::Fast || upload.precision == Precision::Fast) continue;
    observer.note(
        formatted("{} is fast on {}, but machines that compile will get exact", name, printable(variant.target)));
  }
}

// The files that a manifest names.
class Objects {
 public:
  Member add(const Path& file, const std::string& name) {
    if (!is_safe_name(name)) reject("a tank cannot hold a file named {}", in_quotes(name));
    return {name, files_.emplace_back(file, read_parts(file)).second};
  }

  void store_in(const Path& folder) const {
    for (const auto& [file, digest] : files_) {
      const Path object = folder / object_path_in_tree(digest);
      if (digest_of_file(object) != digest) copy_parts(file, digest, object);
    }
  }

 private:
  std::vector<std::pair<Path, Digest>> files_;
};

Manifest stored_manifest(const Upload& upload, Objects& objects) {
  Manifest manifest = {upload.id, upload.meta, upload.options, upload.precision};
  if (manifest.id.variant.empty()) manifest.id.variant = kDefaultVariant;
  for (const auto& [file, data] : upload.models) {
    ModelFiles& listed = manifest.models.emplace_back(ModelFiles{objects.add(file, file.filename())});
    for (const Path& path : data) {
      listed.data.push_back(
          objects.add(path, absolute(path).lexically_relative(absolute(file).parent_path()).lexically_normal()));
    }
  }
  if (upload.bound) manifest.bound = objects.add(*upload.bound, "bound.npz");
  manifest.inputs = objects.add(upload.inputs, "inputs.npz");
  manifest.golden = objects.add(upload.golden, "golden.npz");
  manifest.golden_by = upload.golden_by;
  for (const Path& path : upload.artifacts) {
    const Artifact artifact(path);
    manifest.artifacts.push_back(
        {objects.add(path, path.filename()), artifact.format_version(), artifact.plan().variants});
  }
  return manifest;
}

Index index_in(const Path& folder, std::string_view action) {
  const Path path = folder / kIndexPath;
  if (!exists(path)) return {};
  try {
    return {map_file(path).text(), folder};
  } catch (const Unavailable& fault) {
    reject("{}; nothing was {}", fault.what(), action);
  }
}

}  // namespace

void check_upload(const Upload& upload, const Path& folder, const Observer& observer) {
  if (folder.empty() || folder.string().find("://") != std::string::npos) {
    reject("--to takes a folder, not {}; copy that folder to a server or bucket afterwards",
           in_quotes(concealed(folder.string())));
  }
  if (exists(folder) && !is_directory(folder)) reject("{} is not a folder", quoted_path(folder));
  const auto& [name, version, variant] = upload.id;
  if (!is_safe_name(name) || name.starts_with('-')) {
    reject(
        "{} cannot name an entry: use printable UTF-8, with no leading minus, and no part between slashes that is "
        "empty, . or ..",
        in_quotes(name));
  }
  for (const std::string& label : {version, variant}) {
    if (printable(label) != label) reject("a version or variant must be printable UTF-8, not {}", in_quotes(label));
  }
  for (const auto& [key, value] : upload.meta) {
    if (!is_utf8(key) || !is_utf8(value)) reject("the meta {} must be UTF-8", in_quotes(key));
  }
  if (upload.artifacts.empty()) return;
  std::multiset<std::string> model_hashes;
  for (const Upload::Model& model : upload.models) model_hashes.insert(read_parts(model.file).sha256);
  for (const Path& path : upload.artifacts) check_artifact(Artifact(path), upload, model_hashes, observer);
  if (!upload.key) observer.note("without --sign, no pull will use the precompiled artifacts");
}

Pushed push(const Upload& upload, const Path& folder, const Observer& observer) {
  make_folders(folder);
  const FileLock lock(folder, FileLock::Mode::Exclusive, [&] { observer.note("waiting for another push"); });
  Index index = index_in(folder, "pushed");
  Objects objects;
  const Manifest manifest = stored_manifest(upload, objects);
  Pushed pushed = {manifest.id};
  const auto same = std::ranges::find(index.offers(), manifest.id, &Offer::id);
  const Offer* predecessor = same != index.offers().end() ? &*same : index.latest_like(manifest.id);
  if (predecessor != nullptr) pushed.predecessor = *predecessor;

  pushed.id.version = index.add(manifest, upload.key, upload.may_replace);
  objects.store_in(folder);
  write_file(folder / kIndexPath, bytes_of(index.text()));
  if (index.is_yanked(pushed.id)) observer.note(pushed.id.describe() + " stays yanked; see camber tank yank --undo");
  return pushed;
}

void yank(const Selector& entry, const Path& folder, bool undo, const Observer& observer) {
  if (entry.version.empty()) reject("a yank needs --version");
  if (!exists(folder / kIndexPath)) {
    reject("{} is not a tank's folder, as it has no {}", in_quotes(concealed(folder.string())), kIndexPath);
  }
  const FileLock lock(folder, FileLock::Mode::Exclusive, [&] { observer.note("waiting for another push"); });
  Index index = index_in(folder, "yanked");
  const Selector id = index.find(entry).id;
  index.set_yanked(id, !undo);
  write_file(folder / kIndexPath, bytes_of(index.text()));
  const Offer* latest = index.latest_like(id);
  observer.note(latest != nullptr ? "a pull without --version now gets " + latest->id.describe()
                                  : "every version is now yanked, so a pull must name one");
}

}  // namespace camber::tank
