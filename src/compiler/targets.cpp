#include "compiler/targets.h"

#include <algorithm>
#include <set>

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

std::vector<CpuTarget> resolve_targets(const CompileOptions& options) {
  if (options.targets.empty()) reject("no target was given");
  std::set<std::string, std::less<>> names;
  bool wants_fast = false;
  for (const std::string& text : options.targets) {
    const size_t equals = text.find('=');
    const Precision precision =
        equals == std::string::npos ? options.precision : precision_named(text.substr(equals + 1));
    wants_fast |= precision == Precision::Fast;
    for (std::string& name : expand(text.substr(0, equals))) names.insert(std::move(name));
  }
  if (wants_fast) options.note("CPU targets have no `fast` kernels, so they are compiled as `exact`");

  std::vector<CpuTarget> targets;
  std::ranges::copy_if(kCpuTargets, std::back_inserter(targets),
                       [&](const CpuTarget& target) { return names.contains(target.name); });
  return targets;
}

}  // namespace camber
