#include "compiler/retarget.h"

#include <algorithm>

namespace camber {

std::vector<Path> unpack_models(const Artifact& artifact, const Path& folder) {
  if (artifact.plan().embedded.empty()) {
    reject("{} does not carry its ONNX files; compile them with --retargetable", in_quotes(artifact.name()));
  }
  std::vector<Path> models;
  for (const EmbeddedFile& file : artifact.plan().embedded) {
    const Path name = Path(file.name).lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == ".." || (!file.is_model && models.empty())) {
      reject("{} is damaged: it carries a file named {}", in_quotes(artifact.name()), in_quotes(file.name));
    }
    // A folder for each model, since two may share a name, as may their data files.
    const Path path = folder / std::to_string(models.size() + (file.is_model ? 1 : 0)) / name;
    std::error_code ignored;  // the write then fails, and names the cause
    std::filesystem::create_directories(path.parent_path(), ignored);
    write_file(path, artifact.section(file.section).span());
    if (file.is_model) models.push_back(path);
  }
  return models;
}

CompileOptions options_of(const Artifact& artifact) {
  const auto is_fast = [](const Variant& variant) { return variant.precision == Precision::Fast; };
  return {.model = artifact.plan().options,
          .precision = std::ranges::all_of(artifact.plan().variants, is_fast) ? Precision::Fast : Precision::Exact,
          .retargetable = true};
}

}  // namespace camber
