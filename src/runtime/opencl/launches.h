// A step's launches on an OpenCL device, each a kernel object whose arguments are set once.
#pragma once

#include <vector>

#include "runtime/control_flow.h"
#include "runtime/opencl/program.h"
#include "runtime/opencl/states.h"
#include "runtime/opencl/tensors.h"
#include "runtime/staging.h"

namespace camber::opencl {

// For one parity of the states.
class Launches {
 public:
  struct Memories {
    const Tensors& tensors;
    const States& states;
    Places slots;  // must outlive the launches
    size_t first_output;
  };

  // Throws UnfitVariant if a kernel, now that it is built, allows too small a work-group.
  Launches(const Hardware& hardware, const Variant& variant, std::span<const Program> programs,
           const Memories& memories, unsigned parity);

  void bind(Places places);
  void submit(CommandQueue& queue, const BasicBlock& block) const;

  // These two need a profiling queue, and wait for it. The first times all as one, and the second adds to the time of
  // each of the variant's launches.
  double time_all(CommandQueue& queue, const BasicBlock& block) const;
  void time_each(CommandQueue& queue, const BasicBlock& block, std::span<double> launch_seconds) const;

 private:
  // An argument that is an input or an output.
  struct Port {
    size_t call;
    uint32_t argument;
    size_t place;
    bool is_at_slot = false;
  };

  void add_argument(uint32_t argument, const Range& range, const Memories& memories, unsigned parity);
  std::pair<size_t, size_t> calls_of(const BasicBlock& block) const;  // the first, and the end
  Event launch_with_event(CommandQueue& queue, size_t call) const;

  Places slots_;
  std::vector<Call> calls_;
  std::vector<size_t> launch_of_call_;
  std::vector<Port> ports_;
};

}  // namespace camber::opencl
