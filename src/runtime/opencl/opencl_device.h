// Devices that an OpenCL driver offers.
#pragma once

#include "runtime/device.h"

namespace camber {

// GPUs first. A loader or a driver that is absent or failing is ErrorKind::Device.
std::vector<std::shared_ptr<const Device>> opencl_devices();

// The device of the caller's cl_command_queue, which then does all its work there. A `name` that is neither "auto" nor
// one of that device's is bad input.
std::shared_ptr<const Device> opencl_device_behind(void* queue, const std::string& name);

// The target of the form "buffers" or "images". Any other is bad input.
std::string_view opencl_target(std::string_view form);

}  // namespace camber
