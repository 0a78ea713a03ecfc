// This machine's processor, as a device.
#pragma once

#include "runtime/device.h"

namespace camber {

std::shared_ptr<const Device> cpu_device();

}  // namespace camber
