#include "compiler/targets.h"

#include <algorithm>

namespace camber {
namespace {

using namespace codegen;

std::vector<ResolvedTarget> named(const std::string& name, const CompileOptions& options) {
  std::vector<ResolvedTarget> found;
  std::vector<std::string> known = {"auto"};
  for (const NamedBackend& owner : backends()) {
    for (Target& target : owner.backend.targets_named(name, options.present_gpu))
      found.push_back({&owner, std::move(target)});
    std::ranges::copy(owner.backend.names(), std::back_inserter(known));
  }
  if (found.empty()) reject("unknown target {}; the targets are {}", in_quotes(name), joined(known));
  return found;
}

// This processor, and the first kind of GPU that is present.
std::vector<ResolvedTarget> automatic(const CompileOptions& options) {
  std::vector<ResolvedTarget> found = named("host", options);
  const NamedBackend* const host = found.front().owner;
  std::string text = "auto is " + found.front().target.name;
  std::string ending = ": no usable GPU was found";
  for (const NamedBackend& owner : backends()) {
    try {
      const std::optional<std::string> name =
          &owner == host ? std::nullopt : owner.backend.present_target(options.present_gpu);
      if (!name) continue;
      std::ranges::move(named(*name, options), std::back_inserter(found));
      ending = " and " + *name;
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Environment) throw;
      options.note(formatted("auto leaves out {}: {}", owner.name, error.what()));
      ending.clear();
    }
  }
  options.note(text + ending);
  return found;
}

Precision precision_named(std::string_view name) {
  if (name != "exact" && name != "fast") reject("unknown precision {}; use exact or fast", in_quotes(name));
  return name == "fast" ? Precision::Fast : Precision::Exact;
}

bool has_fast_kernels(const ResolvedTarget& resolved) {
  return std::ranges::any_of(resolved.owner->backend.micro_kernels(), [&](const MicroKernel* row) {
    return row->precision == Precision::Fast && resolved.target.has(row->needs);
  });
}

}  // namespace

std::vector<ResolvedTarget> resolve_targets(const CompileOptions& options) {
  if (options.targets.empty()) reject("no target was given");
  std::vector<ResolvedTarget> targets;
  for (const std::string& text : options.targets) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const Precision precision =
        equals == std::string::npos ? options.precision : precision_named(text.substr(equals + 1));
    for (ResolvedTarget& wanted : name == "auto" ? automatic(options) : named(name, options)) {
      wanted.precision = precision;
      const auto twin =
          std::ranges::find(targets, wanted.target.name, [](const auto& each) { return each.target.name; });
      if (twin == targets.end()) {
        targets.push_back(std::move(wanted));
      } else if (twin->precision != precision) {
        reject("{} is asked for as both exact and fast", wanted.target.name);
      }
    }
  }
  for (ResolvedTarget& resolved : targets) {
    if (resolved.precision == Precision::Exact || has_fast_kernels(resolved)) continue;
    const auto extends_with_fast_kernels = [&](const ResolvedTarget& other) {
      return other.target.name.starts_with(resolved.target.name + '+') && has_fast_kernels(other);
    };
    if (std::ranges::none_of(targets, extends_with_fast_kernels))
      options.note(formatted("{} has no fast kernels, so it is compiled as exact", resolved.target.name));
    resolved.precision = Precision::Exact;
  }
  std::ranges::sort(targets, {}, [](const ResolvedTarget& resolved) {
    const std::vector<std::string> names = resolved.owner->backend.names();
    return std::tuple(resolved.target.kind == Target::Kind::Cpu, resolved.owner, resolved.precision,
                      std::ranges::find(names, resolved.target.name) - names.begin(), resolved.target.name);
  });
  return targets;
}

}  // namespace camber
