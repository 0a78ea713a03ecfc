// From the buffers that a caller gives to those that a device takes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "artifact/step_sizes.h"
#include "base/os/pages.h"
#include "runtime/overlaps.h"

namespace camber {

// `interface` must outlive it. Only the constructor, and an error, allocate.
class StepMemory {
 public:
  explicit StepMemory(const Interface& interface);

  // Checks the caller's buffers against the step's sizes. `queue` is that of the session's accelerator, or null.
  void take(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, const StepSizes& sizes,
            const Queue* queue);

  // As a StepRequest has them.
  std::span<const InputBuffer> inputs() const { return inputs_; }
  std::span<const OutputBuffer> outputs() const { return outputs_; }

  // After the step. An index that its report calls out of range is bad input.
  void check_indices() const;

 private:
  template <class Pointer>
  Buffer<Pointer> cut_to(size_t bytes, const Buffer<Pointer>& buffer) const;

  const Interface& interface_;
  OverlapFinder overlaps_;
  std::vector<InputBuffer> inputs_;
  std::vector<OutputBuffer> outputs_;
  std::vector<int64_t> report_;
  std::optional<Pages> zeros_;  // stand in for any tensor that is empty in this step
};

}  // namespace camber
