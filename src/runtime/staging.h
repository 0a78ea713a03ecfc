// How a step's inputs reach an accelerator, and its outputs the caller.
#pragma once

#include <vector>

#include "runtime/device.h"

namespace camber {

// Where kernels find each input and then each output.
using Places = std::span<const void* const>;

// Every tensor has a slot, on the host and on the device, for when the caller's buffer cannot serve in place.
class Staging {
 public:
  Staging(Queue& queue, const Interface& interface);

  Places slots() const { return slots_; }

  // Before the first step, makes the slots hold zeros of small sizes that the model takes, if it can find such sizes.
  bool send_zeros(const Interface& interface);

  void check(const StepRequest& request) const;  // the caller's device memory

  // These go before the launches, after them, and after their end. Until the last, no staged output is written.
  Places send_inputs(const StepRequest& request);
  void fetch_outputs(const StepRequest& request);
  void deliver_outputs(const StepRequest& request);

  bool outputs_pass(const StepRequest& request) const;  // its guard, once they are delivered

 private:
  struct Slot {
    void* on_device() const { return static_cast<std::byte*>(mirror->device()) + offset; }
    std::span<std::byte> on_host(size_t bytes) const { return mirror->host().subspan(offset, bytes); }

    TensorSpec spec;
    size_t size = 0;       // at its bound
    bool is_late = false;  // an output that is fetched only once the launches have ended
    size_t dirty = 0;      // beyond these bytes, the device's half is zero
    std::shared_ptr<Mirror> mirror;
    size_t offset = 0;
  };

  static std::vector<Slot> make_slots(Queue& queue, const Interface& interface, const std::vector<TensorSpec>& specs);

  // Copies that many bytes of each slot, those of adjacent ones as one, and says whether there were any.
  template <class BytesOf>
  static bool copy(const std::vector<Slot>& slots, void (Mirror::*direction)(size_t, size_t), const BytesOf& bytes_of);

  void prepare(Slot& slot, size_t bytes);
  bool download(const StepRequest& request, bool late_ones);
  const void* place_input(const InputBuffer& input, const Slot& slot, const StepRequest& request);
  bool is_written_in_place(const OutputBuffer& output, const StepRequest& request) const;

  Queue& queue_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  bool has_report_;
  std::vector<const void*> slots_;
  std::vector<const void*> places_;
};

}  // namespace camber
