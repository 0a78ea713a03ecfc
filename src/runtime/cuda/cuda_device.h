// NVIDIA's GPUs, through the driver API alone.
#pragma once

#include "runtime/device.h"

namespace camber {

// In the driver's order. A driver that is absent, too old or failing is ErrorKind::Device.
std::vector<std::shared_ptr<const Device>> cuda_devices();

}  // namespace camber
