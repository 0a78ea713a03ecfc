#include "bindings.h"
#include "openpilot/devices/devices.h"

namespace camber::python {
namespace {

using namespace tinygrad;

Drivers drivers_if(bool has_tinygrad) { return has_tinygrad ? Drivers::With : Drivers::Without; }

nb::object profile_in(const nb::bytes& path, const std::string& process, bool usb_gpu, bool has_tinygrad) {
  try {
    const Profile profile =
        read_profile(path.c_str(), process, usb_gpu ? Hardware::UsbGpu : Hardware::Default, drivers_if(has_tinygrad));
    return nb::make_tuple(profile.device, profile.warp_device);
  } catch (const MissingProfile&) {
    return nb::none();
  }
}

}  // namespace

void bind_tinygrad(nb::module_& module) {
  module.def("tinygrad_device",
             [](const std::string& dev, bool has_tinygrad) { return device_for(dev, drivers_if(has_tinygrad)); });
  module.def("tinygrad_profile", profile_in);
}

}  // namespace camber::python
