// Timing an artifact's ONNX file in ONNX Runtime, through the Python package that the user has installed.
#pragma once

#include <optional>
#include <string>

#include "runtime/session.h"

namespace camber {

struct OnnxRuntimeTimes {
  std::string version;
  std::string provider;
  std::vector<double> step_ms;
};

class OnnxRuntime {
 public:
  // Refuses all that would not be a fair comparison, before anything is timed. Without `onnx`, it takes the file that
  // lies beside the artifact under the name that it was compiled from.
  OnnxRuntime(const Plan& plan, const Path& artifact, const std::optional<Path>& onnx);

  OnnxRuntimeTimes time(const std::vector<Tensor>& inputs, const std::string& device, int threads, int runs) const;

 private:
  const Plan& plan_;
  Path onnx_;
  Path python_;
};

}  // namespace camber
