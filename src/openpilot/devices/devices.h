// tinygrad's ways of naming a device, as openpilot uses them, turned into camber's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace camber::tinygrad {

// Whether tinygrad's own drivers can be had, as they can in a Python that has tinygrad.
enum class Drivers : uint8_t { Without, With };

// The default device of a DEV string, which is a `;`-separated list of [interface[:indices]+]device[:renderer[:arch]].
// One that camber cannot reach, such as USB+AMD without those drivers, is ErrorKind::Device.
std::string device_for(std::string_view dev, Drivers drivers = Drivers::Without);

struct Profile {
  std::string device;
  std::optional<std::string> warp_device;
};

enum class Hardware : uint8_t { Default, UsbGpu };

// The file is sound, but says nothing of that process on that hardware.
class MissingProfile : public Error {
 public:
  using Error::Error;
};

// Reads tg_input_devices.json, or the tg_compiled_flags.json that came before it. `process` is a key or its last part,
// such as "modeld". It may be empty if every process has the same device.
Profile read_profile(const Path& path, const std::string& process, Hardware hardware = Hardware::Default,
                     Drivers drivers = Drivers::Without);

}  // namespace camber::tinygrad
