// Both copies of a session's states on an OpenCL device, and the check that a step has put no NaN into them.
#pragma once

#include <array>
#include <vector>

#include "runtime/opencl/program.h"

namespace camber::opencl {

class States {
 public:
  States(CommandQueue& queue, const std::vector<TensorSpec>& specs);

  cl_mem memory_of(size_t state, unsigned parity) const { return states_[state].copies[parity].get(); }
  void zero();  // only queued

  // The first goes after a step's launches, with the parity that they wrote, and the second after its end.
  void queue_check(unsigned parity);
  bool has_nan();

 private:
  struct State {
    size_t size;
    std::array<Memory, 2> copies;
  };

  void prepare_checks(const std::vector<TensorSpec>& specs);

  CommandQueue& queue_;
  std::vector<State> states_;
  std::array<std::vector<Call>, 2> checks_;  // by parity
  std::unique_ptr<Mirror> verdict_;          // null if no state holds floats
  bool is_verdict_zero_ = true;              // on the device, as far as the host knows
};

}  // namespace camber::opencl
