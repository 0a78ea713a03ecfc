// Alone in its file, so that a second module in one process can link the first one's in its place.
#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/opencl/opencl_device.h"
#include "runtime/plug_in/registry.h"

namespace camber {

std::vector<Backend> built_in_backends() {
  return {{"cuda", cuda_devices},
          {"opencl", opencl_devices},
          {std::string(kPlugIns), plug_in::devices},
          {"cpu", [] { return std::vector{cpu_device()}; }}};
}

}  // namespace camber
