// What OpenCL's drivers say of their devices.
#pragma once

#include <string>
#include <vector>

#include "runtime/opencl/driver.h"

namespace camber::opencl {

struct Limits {
  size_t work_group = 0;  // along one dimension
  uint64_t local_bytes = 0;
  uint64_t allocation_bytes = 0;
  size_t parameters = 0;  // of one kernel, as are the next two
  size_t read_images = 0;
  size_t written_images = 0;
  size_t image_width = 0;
  size_t image_height = 0;
};

struct Hardware {
  explicit Hardware(cl_device_id device);

  // Adreno's and Mali's texture caches are quicker than their local memory.
  bool prefers_images() const;

  cl_device_id handle;
  cl_platform_id platform;
  std::string name = "opencl";  // as --device spells it
  std::string model;
  std::string description;  // with the versions of the platform, the device and the driver
  bool is_usable = false;   // it compiles OpenCL C 1.2, and is little-endian
  bool is_gpu = false;
  bool has_images = false;
  bool has_float64 = false;
  bool has_local_memory = false;  // of its own, and not imitated
  bool divides_exactly = false;
  bool shares_host_memory = false;
  Limits limits;
};

// The GPUs of every platform, and then the other devices. A platform that fails matters only if no other has any.
std::vector<Hardware> find_hardware();

}  // namespace camber::opencl
