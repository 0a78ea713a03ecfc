#include "runtime/cpu/cpu_device.h"
#include "base/os/cores.h"

#include "artifact/cpu_targets.h"
#include "runtime/cpu/cpu_executable.h"
#include "runtime/cpu/system.h"

namespace camber {
namespace {

class CpuDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }

  std::string description() const override {
    const unsigned cores = usable_cores();
    return formatted("{}, {} usable core{}", cpu::processor_name(), cores, cores == 1 ? "" : "s");
  }

  std::vector<std::string> targets() const override { return supported_cpu_targets(); }
  bool accepts(CodeFormat format) const override { return format == CodeFormat::Elf; }

  std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                   const LoadOptions& options) const override {
    return cpu::load_executable(artifact, variant, static_cast<unsigned>(options.threads));
  }
};

}  // namespace

std::shared_ptr<const Device> cpu_device() { return std::make_shared<CpuDevice>(); }

}  // namespace camber
