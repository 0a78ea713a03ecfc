// What callers and devices both say about a load and a step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace camber {

struct LoadOptions {
  std::string device = "auto";  // auto, cpu, cuda[:N] or opencl[:N]
  int threads = 1;
  std::string target;      // runs this variant instead of the best one
  bool streaming = false;  // leaves none of the file in the page cache

  // In seconds. A load or a step that takes longer is given up, and fails as ErrorKind::Deadline.
  std::optional<double> load_timeout;
  std::optional<double> step_timeout;

  // Is told, before the load, which device `auto` took and why, if it could have taken another.
  std::function<void(const std::string&)> note;

  std::string opencl_form;       // "buffers" or "images", in place of the one that suits the device
  void* opencl_queue = nullptr;  // the caller's in-order cl_command_queue, which also gives the device and the context
};

enum class Location : uint8_t { Host, Device };

// The caller's memory, used in place for one step. In an OpenCL device's memory, `data` is a cl_mem.
template <class Pointer>
struct Buffer {
  Pointer data = nullptr;
  size_t size = 0;
  Location location = Location::Host;
};
using InputBuffer = Buffer<const void*>;
using OutputBuffer = Buffer<void*>;

// What keeps a step from being committed.
enum class StepGuard : uint8_t { NanInState, NanInStateOrNonFiniteOutput };

enum class StepStatus : uint8_t { Committed, NonFinite };

}  // namespace camber
