// Pairing a device of this machine with a variant of an artifact.
#pragma once

#include "runtime/device.h"

namespace camber {

struct DeviceChoice {
  std::shared_ptr<const Device> device;
  const Variant* variant = nullptr;
};

// The first device that runs some variant, and its best one. A named device is never replaced by another.
DeviceChoice choose_device(const Artifact& artifact, const LoadOptions& options, std::span<const Backend> backends);

}  // namespace camber
