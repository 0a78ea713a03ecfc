#include "compiler/targets.h"

#include <algorithm>
#include <map>

#include "artifact/cpu_targets.h"
#include "compiler/backends/cuda/nvrtc.h"

namespace camber {
namespace {

using codegen::CpuTarget;
using codegen::CudaTarget;
using codegen::kCpuTargets;

std::string host_target() {
  const std::vector<std::string> supported = supported_cpu_targets();
  if (supported.empty()) {
    fail(ErrorKind::Environment, "camber has no target for this processor; name one with --target");
  }
  return supported.front();
}

// A GPU that is newer than NVRTC runs the PTX of the newest architecture that NVRTC knows.
std::optional<std::string> present_cuda_target(const CompileOptions& options) {
  const std::optional<CudaTarget> present = CudaTarget::named(options.present_gpu("cuda").value_or(""));
  if (!present || present->architecture < CudaTarget::kOldest) return std::nullopt;
  CudaTarget best;
  for (const codegen::Nvrtc nvrtc(*present); const int known : nvrtc.architectures()) {
    if (known <= present->architecture) best.architecture = known;
  }
  return best.name();
}

std::vector<std::string> automatic_targets(const CompileOptions& options) {
  std::vector<std::string> names = {host_target()};
  std::string why_none = ": no usable GPU was found";
  try {
    if (const std::optional<std::string> cuda = present_cuda_target(options)) names.push_back(*cuda);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Environment) throw;
    options.note(formatted("auto leaves out cuda: {}", error.what()));
    why_none.clear();
  }
  if (names.size() == 1 && options.present_gpu("opencl")) names.emplace_back("opencl");
  options.note(formatted("auto is {}{}", joined(names, " and "), names.size() == 1 ? why_none : ""));
  return names;
}

std::vector<std::string> expand(const std::string& name, const CompileOptions& options) {
  if (name == "x86-64") return {"x86-64-v2", "x86-64-v3", "x86-64-v4"};
  if (name == "opencl") return {name};
  if (name == "host") return {host_target()};
  if (name == "auto") return automatic_targets(options);
  if (name == "cuda") return {present_cuda_target(options).value_or(CudaTarget().name())};
  if (std::ranges::find(kCpuTargets, name, &CpuTarget::name) != kCpuTargets.end()) return {name};
  if (const std::optional<CudaTarget> cuda = CudaTarget::named(name)) {
    if (cuda->architecture < CudaTarget::kOldest)
      reject("{} is too old: camber needs {} or newer", name, CudaTarget().name());
    return {name};
  }
  reject("unknown target {}; the targets are host, auto, x86-64, {}, cuda, cuda:sm_XX, opencl", in_quotes(name),
         joined(kCpuTargets, ", ", [](const CpuTarget& target) { return target.name; }));
}

Precision precision_named(std::string_view name) {
  if (name != "exact" && name != "fast") reject("unknown precision {}; use exact or fast", in_quotes(name));
  return name == "fast" ? Precision::Fast : Precision::Exact;
}

}  // namespace

Targets resolve_targets(const CompileOptions& options) {
  if (options.targets.empty()) reject("no target was given");
  std::map<std::string, Precision, std::less<>> wanted;
  for (const std::string& text : options.targets) {
    const size_t equals = text.find('=');
    const Precision precision =
        equals == std::string::npos ? options.precision : precision_named(text.substr(equals + 1));
    for (const std::string& name : expand(text.substr(0, equals), options)) {
      if (wanted.emplace(name, precision).first->second != precision)
        reject("{} is asked for as both exact and fast", name);
    }
  }

  Targets targets;
  for (const CpuTarget& cpu : kCpuTargets) {
    const auto found = wanted.find(cpu.name);
    if (found == wanted.end()) continue;
    targets.cpu.push_back({cpu, cpu.has_int16_products ? found->second : Precision::Exact});
    if (targets.cpu.back().precision != found->second)
      options.note(formatted("{} has no fast kernels, so it is compiled as exact", cpu.name));
  }
  for (const auto& [name, precision] : wanted) {
    if (const std::optional<CudaTarget> cuda = CudaTarget::named(name)) targets.cuda.push_back({*cuda, precision});
    if (name == "opencl") targets.opencl = precision;
  }
  return targets;
}

}  // namespace camber
