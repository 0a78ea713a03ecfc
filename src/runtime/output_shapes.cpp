#include "runtime/output_shapes.h"

#include <algorithm>

namespace camber {

OutputShapes::OutputShapes(const Interface& interface) : buffers_(interface.outputs.size() + 1) {
  for (const TensorSpec& output : interface.outputs) {
    if (const auto axis = output.bounded_axis) bounded_.push_back({shapes_.size(), *axis, output.shape[*axis]});
    shapes_.push_back(output.shape);
  }
  lengths_.resize(bounded_.size());
}

std::span<const OutputBuffer> OutputShapes::with_lengths(std::span<const OutputBuffer> outputs) {
  if (bounded_.empty()) return outputs;
  std::ranges::copy(outputs, buffers_.begin());
  buffers_.back() = {lengths_.data(), lengths_.size() * sizeof(int64_t)};
  return buffers_;
}

void OutputShapes::read_lengths() {
  for (size_t i = 0; i < bounded_.size(); ++i) {
    const auto& [output, axis, capacity] = bounded_[i];
    shapes_[output][axis] = std::clamp<int64_t>(lengths_[i], 0, capacity);
  }
}

}  // namespace camber
