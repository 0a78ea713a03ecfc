#include "runtime/cuda/cuda_device.h"

#include "runtime/cuda/cuda_executable.h"
#include "runtime/cuda/program.h"

namespace camber::cuda {
namespace {

constexpr std::array kArchitectures = {121, 120, 110, 103, 101, 100, 90, 89, 88, 87, 86, 80, 75};

Gpu gpu_at(int ordinal) {
  int handle = 0;
  driver().device_at(&handle, ordinal);
  return {ordinal, handle,
          10 * attribute_of(handle, kAttributeCapabilityMajor) + attribute_of(handle, kAttributeCapabilityMinor)};
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : gpu_(gpu_at(ordinal)) {}

  std::string name() const override { return name_of(gpu_); }

  std::string description() const override {
    std::array<char, 256> model = {};
    size_t bytes = 0;
    int version = 0;
    driver().device_name(model.data(), model.size() - 1, gpu_.handle);
    driver().device_memory(&bytes, gpu_.handle);
    driver().version(&version);
    return formatted("{}, sm_{}, {} multiprocessors, {} MiB, driver for CUDA {}", printable(model.data()),
                     gpu_.architecture, attribute_of(gpu_.handle, kAttributeMultiprocessors), bytes >> 20,
                     version_text(version));
  }

  std::vector<std::string> targets() const override {
    if (gpu_.architecture < kArchitectures.back()) return {};
    std::vector targets = {target_for(gpu_.architecture)};
    for (const int older : kArchitectures) {
      if (older < gpu_.architecture) targets.push_back(target_for(older));
    }
    return targets;
  }

  bool accepts(CodeFormat format) const override { return format == CodeFormat::Cubin || format == CodeFormat::Ptx; }

  std::optional<std::string> objection_to(const Variant& variant) const override {
    return driver_objection(gpu_, variant);
  }

  std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                   const LoadOptions& /*options*/) const override {
    return load_executable(gpu_, artifact, variant);
  }

  std::shared_ptr<Queue> make_queue() const override { return std::make_shared<Stream>(gpu_); }

 private:
  Gpu gpu_;
};

}  // namespace
}  // namespace camber::cuda

std::vector<std::shared_ptr<const camber::Device>> camber::cuda_devices() {
  const cuda::Driver& driver = cuda::driver();
  const cuda::Result started = driver.init.unchecked(0);
  if (started == cuda::kNoDevice) return {};
  driver.init.check(started);
  int count = 0;
  driver.device_count(&count);
  std::vector<std::shared_ptr<const Device>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(std::make_shared<cuda::CudaDevice>(ordinal));
  return devices;
}
