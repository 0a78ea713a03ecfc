// Both copies of a session's states on a plug-in's device, and the check that a step has put no NaN into them.
#pragma once

#include <array>

#include "runtime/plug_in/recording.h"

namespace camber::plug_in {

class States {
 public:
  States(DriverQueue& queue, const std::vector<TensorSpec>& specs);

  const std::byte* address_of(size_t state, unsigned parity) const { return states_[state].copies[parity].get(); }

  // These go after the launches that write that copy.
  std::vector<Call> checks_of(unsigned parity) const;

  // Only noted, since the device may be busy with a step that was given up.
  void zero() { are_to_be_zeroed_ = true; }

  // These go before a step's launches, after them, and after their end.
  void prepare();
  void fetch_verdict();
  bool has_nan();

 private:
  struct State {
    size_t size = 0;
    std::array<DriverQueue::Memory, 2> copies;
    size_t floats = 0;
    DriverQueue::Memory parameters;  // of its check
  };

  DriverQueue& queue_;
  std::vector<State> states_;
  Handle check_;
  std::unique_ptr<Mirror> verdict_;  // null if no state holds floats
  bool is_verdict_zero_ = true;      // on the device, as far as the host knows
  bool are_to_be_zeroed_ = true;
};

}  // namespace camber::plug_in
