// How a step's inputs reach a GPU, and its outputs the caller.
#pragma once

#include <vector>

#include "runtime/cuda/stream.h"
#include "runtime/device.h"

namespace camber::cuda {

// Every tensor has a slot, in pinned memory and on the device, for when the caller's buffer cannot serve in place.
// The stream's context must be current whenever it is used.
class Staging {
 public:
  Staging(Stream& stream, const Interface& interface);

  // Where kernels find each input and then each output, if all are in their slots.
  std::vector<Address> slots() const;

  // Checks the caller's device memory, and says where this step's kernels find each input and output.
  void route(const StepRequest& request, std::span<Address> addresses) const;

  // These go before the launch, after it, and after its end. Until the last, nothing is written to a staged output.
  void send_inputs(const StepRequest& request);
  void fetch_outputs(const StepRequest& request);
  void deliver_outputs(const StepRequest& request);

  bool outputs_are_finite() const;  // after a step that guards its outputs

 private:
  struct Slots {
    Slots(Stream& stream, std::vector<TensorSpec> tensors);

    Address on_device(size_t index) const { return address_of(mirror->device()) + offsets[index]; }
    std::span<std::byte> on_host(size_t index) const { return mirror->host().subspan(offsets[index], sizes[index]); }

    // Copies the wanted slots, adjacent ones as one.
    template <class IsWanted>
    void copy(void (Mirror::*direction)(size_t, size_t), const IsWanted& is_wanted);

    std::vector<TensorSpec> specs;
    std::vector<size_t> offsets;
    std::vector<size_t> sizes;
    std::unique_ptr<Mirror> mirror;
  };

  Stream& stream_;
  Slots inputs_;
  Slots outputs_;
};

}  // namespace camber::cuda
