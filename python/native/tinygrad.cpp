#include "bindings.h"
#include "openpilot/devices/devices.h"

namespace camber::python {

void bind_tinygrad(nb::module_& module) {
  module.def("tinygrad_device", [](const std::string& dev) { return tinygrad::device_for(dev); });
  module.def("tinygrad_profile", [](const nb::bytes& path, const std::string& process, bool usb_gpu) {
    const tinygrad::Hardware hardware = usb_gpu ? tinygrad::Hardware::UsbGpu : tinygrad::Hardware::Default;
    const tinygrad::Profile profile = tinygrad::read_profile(path.c_str(), process, hardware);
    return nb::make_tuple(profile.device, profile.warp_device);
  });
}

}  // namespace camber::python
