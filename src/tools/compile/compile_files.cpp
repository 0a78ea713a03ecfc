#include "tools/compile/compile_files.h"

#include "compiler/targets.h"
#include "tools/compile/load_model.h"

namespace camber {

void compile_files(const std::vector<Path>& files, const Path& artifact, const CompileOptions& options) {
  // A misspelt target is refused before a large model is read.
  resolve_targets({.targets = options.targets, .precision = options.precision, .present_gpu = options.present_gpu});
  compile(load_model(files, options.model, options.note), artifact, options,
          options.retargetable ? std::span(files) : std::span<const Path>());
}

}  // namespace camber
