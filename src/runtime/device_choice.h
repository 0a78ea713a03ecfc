// Pairing a device of this machine with a variant of an artifact.
#pragma once

#include <array>
#include <string_view>

#include "runtime/device.h"

namespace camber {

// Every family that --device names, whether or not this build has its back end, in the order that `auto` tries them.
inline constexpr std::array<std::string_view, 3> kDeviceFamilies = {"cuda", "opencl", "cpu"};

struct FoundDevices {
  std::vector<std::shared_ptr<const Device>> devices;
  std::string why_none;
};

// Opens this family's driver, and no other.
FoundDevices find_family(std::string_view family, std::span<const Backend> backends);

// The one device of "cuda:1", or all those of "cuda". Fails with the cause if there is none.
std::vector<std::shared_ptr<const Device>> devices_named(const std::string& name, std::span<const Backend> backends);

struct DeviceChoice {
  std::shared_ptr<const Device> device;
  const Variant* variant = nullptr;
  std::string reason;  // reads on from "because"
  bool had_alternatives = false;
  const Variant* spare = nullptr;  // the device's next best

  // Records why a better variant of this device was not taken.
  void passed_over(const std::string& objection);
};

// The first device that runs some variant, and its best one. A named device is never replaced by another, and `auto`
// opens only the drivers that the artifact has a use for. `name` is the artifact's, for messages.
DeviceChoice choose_device(const Plan& plan, const std::string& name, const LoadOptions& options,
                           std::span<const Backend> backends);

}  // namespace camber
