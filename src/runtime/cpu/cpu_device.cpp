#include "runtime/cpu/cpu_device.h"

#include "artifact/cpu_targets.h"
#include "base/os/cores.h"
#include "base/os/processor.h"
#include "runtime/cpu/cpu_executable.h"

namespace camber {
namespace {

class CpuDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }

  std::string description() const override {
    const unsigned cores = usable_cores();
    return formatted("{}, {} usable core{}", processor_name(), cores, cores == 1 ? "" : "s");
  }

  std::vector<std::string> targets() const override { return supported_cpu_variants(); }
  bool accepts(CodeFormat format) const override { return format == CodeFormat::Elf; }

  // Permission is for the whole process, and makes its signal frames larger, so it is asked for only when of use.
  std::optional<std::string> objection_to(const Variant& variant) const override {
    if (!variant.target.ends_with("+amx") || request_amx()) return std::nullopt;
    return "the operating system does not let this process use AMX";
  }

  std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                   const LoadOptions& options) const override {
    return cpu::load_executable(artifact, variant, static_cast<unsigned>(options.threads));
  }
};

}  // namespace

std::shared_ptr<const Device> cpu_device() { return std::make_shared<CpuDevice>(); }

}  // namespace camber
