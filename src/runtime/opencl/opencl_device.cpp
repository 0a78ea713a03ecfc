#include "runtime/opencl/opencl_device.h"

#include "runtime/opencl/fit.h"
#include "runtime/opencl/opencl_executable.h"

namespace camber {
namespace {

using namespace opencl;

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(Hardware hardware, cl_command_queue given = nullptr)
      : hardware_(std::move(hardware)), given_(given) {}

  std::string name() const override { return hardware_.name; }
  std::string description() const override { return printable(hardware_.description); }

  std::vector<std::string> targets() const override {
    if (!hardware_.is_usable) return {};
    std::vector<std::string> targets = {std::string(kBuffersTarget)};
    if (hardware_.has_images)
      targets.emplace(hardware_.prefers_images() ? targets.begin() : targets.end(), kImagesTarget);
    return targets;
  }

  bool accepts(CodeFormat format) const override { return format == CodeFormat::OpenClC; }

  std::optional<std::string> objection_under(const LoadOptions& options) const override {
    const auto says = [&](const char* what) {
      return formatted("{} ({}) {}", name(), printable(hardware_.model), what);
    };
    if (!hardware_.is_usable) return says("is not a little-endian device with a compiler for OpenCL 1.2");
    if (options.device == "auto" && given_ == nullptr && !hardware_.is_gpu)
      return says("is no GPU, so it must be named");
    const bool wants_images = options.opencl_form == "images" || options.target == kImagesTarget;
    if (wants_images && !hardware_.has_images) return says("has no images, so it runs only the buffers form");
    return std::nullopt;
  }

  std::optional<std::string> objection_to(const Variant& variant) const override {
    return find_misfit(hardware_, variant);
  }

  std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                   const LoadOptions& options) const override {
    return load_executable(std::make_shared<CommandQueue>(hardware_, given_), artifact, variant, options);
  }

  std::shared_ptr<Queue> make_queue() const override {
    if (const auto objection = objection_under({name()})) fail(ErrorKind::Device, "{}", *objection);
    return std::make_shared<CommandQueue>(hardware_, given_);
  }

 private:
  Hardware hardware_;
  cl_command_queue given_;
};

}  // namespace

std::vector<std::shared_ptr<const Device>> opencl_devices() {
  std::vector<std::shared_ptr<const Device>> devices;
  for (Hardware& hardware : find_hardware()) devices.push_back(std::make_shared<OpenClDevice>(std::move(hardware)));
  return devices;
}

// A sub-device is in no platform's list, and so has no number.
std::shared_ptr<const Device> opencl_device_behind(void* queue, const std::string& name) {
  auto* given = static_cast<cl_command_queue>(queue);
  cl_device_id handle = driver().queue_info.ask(given, kQueueDevice);
  const std::vector<Hardware> listed = find_hardware();
  const auto found = std::ranges::find(listed, handle, &Hardware::handle);
  Hardware hardware = found == listed.end() ? Hardware(handle) : *found;
  if (name != "auto" && name != "opencl" && name != hardware.name) {
    reject("the device {} was asked for, but the OpenCL queue that was given is on {}", in_quotes(name), hardware.name);
  }
  return std::make_shared<OpenClDevice>(std::move(hardware), given);
}

std::string_view opencl_target(std::string_view form) {
  if (form == "buffers") return kBuffersTarget;
  if (form == "images") return kImagesTarget;
  reject("unknown OpenCL form {}; use buffers or images", in_quotes(form));
}

}  // namespace camber
