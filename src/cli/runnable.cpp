#include "cli/runnable.h"

#include "artifact/reader.h"

namespace camber::cli {

Runnable runnable(const Path& model, const LoadOptions& load, const OnnxUse& use) {
  if (model.extension() != ".onnx" || is_meant_as_artifact(model)) return {.artifact = model};
  Descriptor cached = open_compiled(model, load, use);
  return {.artifact = cached.path(), .cached = std::move(cached)};
}

}  // namespace camber::cli
