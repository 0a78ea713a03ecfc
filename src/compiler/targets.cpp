#include "compiler/targets.h"

#include <algorithm>
#include <map>

#include "artifact/cpu_targets.h"

namespace camber {
namespace {

using codegen::CpuTarget;
using codegen::kCpuTargets;

std::vector<std::string> expand(const std::string& name) {
  if (name == "x86-64") return {"x86-64-v2", "x86-64-v3", "x86-64-v4"};
  if (name == "host" || name == "auto") {
    const std::vector<std::string> supported = supported_cpu_targets();
    if (supported.empty())
      fail(ErrorKind::Environment, "camber has no target for this processor; name one with --target");
    return {supported.front()};
  }
  if (std::ranges::find(kCpuTargets, name, &CpuTarget::name) != kCpuTargets.end()) return {name};
  const bool is_gpu = name == "cuda" || name.starts_with("cuda:") || name == "opencl";
  reject("{} {}; the targets are host, auto, x86-64, {}", is_gpu ? "this version cannot compile for" : "unknown target",
         in_quotes(name), joined(kCpuTargets, ", ", [](const CpuTarget& target) { return target.name; }));
}

Precision precision_named(std::string_view name) {
  if (name != "exact" && name != "fast") reject("unknown precision {}; use exact or fast", in_quotes(name));
  return name == "fast" ? Precision::Fast : Precision::Exact;
}

}  // namespace

std::vector<ResolvedTarget> resolve_targets(const CompileOptions& options) {
  if (options.targets.empty()) reject("no target was given");
  std::map<std::string, Precision, std::less<>> wanted;
  for (const std::string& text : options.targets) {
    const size_t equals = text.find('=');
    const Precision precision =
        equals == std::string::npos ? options.precision : precision_named(text.substr(equals + 1));
    for (const std::string& name : expand(text.substr(0, equals))) {
      if (wanted.emplace(name, precision).first->second != precision)
        reject("{} is asked for as both exact and fast", name);
    }
  }

  std::vector<ResolvedTarget> targets;
  for (const CpuTarget& cpu : kCpuTargets) {
    const auto found = wanted.find(cpu.name);
    if (found == wanted.end()) continue;
    targets.push_back({cpu, cpu.has_int16_products ? found->second : Precision::Exact});
    if (targets.back().precision != found->second)
      options.note(formatted("{} has no fast kernels, so it is compiled as exact", cpu.name));
  }
  return targets;
}

}  // namespace camber
