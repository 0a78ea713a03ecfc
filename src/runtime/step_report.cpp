#include "runtime/step_report.h"

#include <algorithm>

namespace camber {

StepReport::StepReport(const Interface& interface)
    : index_checks_(interface.index_checks), buffers_(interface.outputs.size() + 1) {
  for (const TensorSpec& output : interface.outputs) {
    if (const auto axis = output.bounded_axis) bounded_.push_back({shapes_.size(), *axis, output.shape[*axis]});
    shapes_.push_back(output.shape);
  }
  entries_.resize(bounded_.size() + index_checks_.size());
}

std::span<const OutputBuffer> StepReport::after(std::span<const OutputBuffer> outputs) {
  if (entries_.empty()) return outputs;
  std::ranges::copy(outputs, buffers_.begin());
  buffers_.back() = {entries_.data(), entries_.size() * sizeof(int64_t)};
  return buffers_;
}

void StepReport::check_indices() const {
  for (size_t i = 0; i < index_checks_.size(); ++i) {
    if (const int64_t index = entries_[bounded_.size() + i]; index != kNoBadIndex)
      reject("{}, not {}", printable(index_checks_[i]), index);
  }
}

void StepReport::read_lengths() {
  for (size_t i = 0; i < bounded_.size(); ++i) {
    const auto& [output, axis, capacity] = bounded_[i];
    shapes_[output][axis] = std::clamp<int64_t>(entries_[i], 0, capacity);
  }
}

}  // namespace camber
