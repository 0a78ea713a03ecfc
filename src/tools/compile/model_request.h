// What an artifact is to compute, as users say it to `compile` and `tank push`.
#pragma once

#include <variant>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber {

struct ModelRequest {
  std::vector<Path> files;
  bool openpilot = false;
  std::string precision = "exact";
  Properties shapes;                                        // such as "1..8x3x224x224"
  std::map<std::string, std::variant<Tensor, Path>> bound;  // a value, or the .npy file that holds it
  Properties states;
  Properties settings;
  std::vector<std::string> extract;     // tensors
  std::vector<std::string> keep_exact;  // nodes
};

Precision precision_of(const ModelRequest& request);
ModelOptions model_options_of(const ModelRequest& request);

}  // namespace camber
