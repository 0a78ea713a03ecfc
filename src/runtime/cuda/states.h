// Both copies of a session's states on a GPU, and the check that a step has put no NaN into them.
#pragma once

#include <optional>
#include <vector>

#include "runtime/cuda/graph.h"

namespace camber::cuda {

// The stream's context must be current whenever it is used.
class States {
 public:
  States(const Stream& stream, const std::vector<TensorSpec>& specs);

  Address start_of_copy(unsigned parity) const { return memory_.get() + parity * layout_.end; }
  uint64_t offset_of(size_t state) const { return layout_.offsets[state]; }
  void zero() const;  // only queued

  // The call that must end each step, if any. `copy` is where the step writes, and `zero` a base that is always 0.
  std::optional<Call> guard(size_t copy, size_t zero) const;

  // These three go before a step's launch, after it, and after its end.
  void arm_guard() const;
  void fetch_verdict(unsigned parity) const;
  bool has_nan() const;

 private:
  // Floats, then doubles, then all others, so that one sweep checks them. The gaps stay zero.
  struct Layout {
    explicit Layout(const std::vector<TensorSpec>& specs);

    std::vector<uint64_t> offsets;
    uint64_t floats_end = 0;
    uint64_t doubles_end = 0;
    uint64_t end = 0;
  };

  const Stream& stream_;
  Layout layout_;
  DeviceMemory memory_;
  std::optional<Module> module_;
  PinnedMemory verdict_;  // the kernel's flag or, without the kernel, a copy of the floats and doubles
};

}  // namespace camber::cuda
