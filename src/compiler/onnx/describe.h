// What an ONNX file says about itself. Nothing is lowered, so this works on models that camber cannot compile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber {

struct Dimension {
  std::optional<int64_t> size;  // absent if the file leaves it free
  std::string symbol;           // the name of a free size, if it has one
};

struct DeclaredTensor {
  std::string name;
  std::string dtype;                            // as NumPy spells it; also "string", "bfloat16", "sequence"...
  std::optional<std::vector<Dimension>> shape;  // absent if even the rank is unknown
};

struct OnnxDescription {
  std::vector<DeclaredTensor> inputs;  // without the weights that some files list among them
  std::vector<DeclaredTensor> outputs;
  Properties metadata;
  std::vector<OutputSlice> output_slices;  // in the model's order; empty if it has none
  int64_t opset = 0;                       // of the default domain
  int64_t node_count = 0;
};

OnnxDescription describe_onnx(const Path& path);

std::string to_string(const std::vector<Dimension>& shape);  // "[batch,3,?,224]"

}  // namespace camber
