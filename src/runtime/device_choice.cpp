#include "runtime/device_choice.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "artifact/plan_check.h"
#include "runtime/opencl/opencl_device.h"

namespace camber {
namespace {

struct DeviceName {
  std::string family;
  std::optional<size_t> index;
};

DeviceName parse_device_name(const std::string& text) {
  if (std::ranges::count(kDeviceFamilies, text) > 0) return {text};
  for (const std::string family : {"cuda", "opencl"}) {
    if (!text.starts_with(family + ":")) continue;
    size_t index = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + family.size() + 1, end, index);
    if (error == std::errc() && stop == end) return {family, index};
  }
  if (text.starts_with("tinygrad:")) {
    fail(ErrorKind::Device, "the device {} is not available: only camber's Python package reaches tinygrad's drivers",
         in_quotes(text));
  }
  reject("unknown device {}; use auto, cpu, cuda[:N] or opencl[:N]", in_quotes(text));
}

bool can_load(const Device& device, const Variant& variant) {
  const auto is_accepted = [&](const Code& code) { return device.accepts(code.format); };
  return is_understood(variant) && (variant.code.empty() || std::ranges::any_of(variant.code, is_accepted));
}

std::string_view family_of(std::string_view target) {
  if (target.starts_with("amd:")) return kPlugIns;
  const auto* named = std::ranges::find(kDeviceFamilies, target.substr(0, target.find(':')));
  return named == kDeviceFamilies.end() ? "cpu" : *named;
}

bool is_wanted(const std::string& target, const LoadOptions& options) {
  if (!options.target.empty() && target != options.target) return false;
  return options.opencl_form.empty() || family_of(target) != "opencl" || target == opencl_target(options.opencl_form);
}

struct Offer {
  std::vector<const Variant*> variants;  // best first
  std::optional<std::string> objection;  // the first that the device raised before it took any
};

Offer offer_of(const Device& device, const Plan& plan, const LoadOptions& options) {
  Offer offer = {.objection = device.objection_under(options)};
  if (offer.objection) return offer;
  for (const std::string& target : device.targets()) {
    if (!is_wanted(target, options)) continue;
    for (const Variant& variant : plan.variants) {
      if (variant.target != target || !can_load(device, variant)) continue;
      const std::optional<std::string> raised = device.objection_to(variant);
      if (!raised) offer.variants.push_back(&variant);
      if (!offer.objection && offer.variants.empty()) offer.objection = raised;
    }
  }
  return offer;
}

DeviceChoice accept(const Offer& offer, std::shared_ptr<const Device> device, std::string reason,
                    bool had_alternatives = false) {
  DeviceChoice choice = {std::move(device), offer.variants.front(), std::move(reason), had_alternatives};
  if (offer.variants.size() > 1) choice.spare = offer.variants[1];
  if (offer.objection) choice.passed_over(*offer.objection);
  return choice;
}

std::string describe_variant(const Variant& variant) {
  return printable(variant.target) + (is_understood(variant) ? "" : " (in a form that this release cannot load)");
}

std::string describe_device(const std::shared_ptr<const Device>& device) {
  const std::vector<std::string> targets = device->targets();
  return formatted("the device {} runs {}", device->name(),
                   targets.empty() ? "no target of camber's" : joined(targets));
}

[[noreturn]] void fail_for_no_variant(ErrorKind kind, const Plan& plan, const std::string& name,
                                      const std::string& only_target, const std::string& machine) {
  fail(kind, "{} has no {}variant for this machine: it holds {}, and {}; compile it again with such a --target",
       in_quotes(name), only_target.empty() ? "" : printable(only_target) + " ",
       joined(plan.variants, ", ", describe_variant), machine);
}

bool has_variant_for(std::string_view family, const Plan& plan, const std::string& only_target) {
  return std::ranges::any_of(plan.variants, [&](const Variant& variant) {
    return family_of(variant.target) == family && (only_target.empty() || variant.target == only_target);
  });
}

DeviceChoice choose_among(const std::vector<std::shared_ptr<const Device>>& devices, const std::string& reason,
                          const Plan& plan, const std::string& name, const LoadOptions& options) {
  std::optional<std::string> objection;
  for (const auto& device : devices) {
    const Offer offer = offer_of(*device, plan, options);
    if (!offer.variants.empty()) return accept(offer, device, reason);
    if (!objection) objection = offer.objection;
  }
  if (objection) fail(ErrorKind::Device, "{}", *objection);
  fail_for_no_variant(ErrorKind::Environment, plan, name, options.target, joined(devices, "; ", describe_device));
}

std::string reason_for(std::string_view family, bool is_only_family, const std::string& only_target,
                       const std::vector<std::string>& obstacles) {
  if (!obstacles.empty()) return joined(obstacles, "; ");
  if (!only_target.empty()) return formatted("it is the first device that runs the target {}", printable(only_target));
  if (is_only_family) return formatted("the artifact was compiled only for {}", family);
  return formatted("it is the first of {} that both this machine and the artifact have", joined(kDeviceFamilies));
}

DeviceChoice choose_first(const Plan& plan, const std::string& name, const LoadOptions& options,
                          std::span<const Backend> backends) {
  const auto is_held = [&](std::string_view family) { return has_variant_for(family, plan, options.target); };
  const bool holds_one_family = std::ranges::count_if(kDeviceFamilies, is_held) == 1;
  std::vector<std::string> obstacles;
  ErrorKind failure = ErrorKind::Environment;
  for (const std::string_view family : kDeviceFamilies) {
    if (family != "cpu" && !is_held(family)) continue;  // the CPU has no driver, and a failure says what it runs
    const FoundDevices found = find_family(family, backends);
    if (found.devices.empty()) {
      obstacles.push_back(formatted("{} is not available ({})", family, found.why_none));
      failure = ErrorKind::Device;
    }
    for (const auto& device : found.devices) {
      const Offer offer = offer_of(*device, plan, options);
      if (!offer.variants.empty()) {
        return accept(offer, device, reason_for(family, holds_one_family, options.target, obstacles),
                      !holds_one_family || found.devices.size() > 1);
      }
      if (offer.objection) failure = ErrorKind::Device;
      obstacles.push_back(
          offer.objection.value_or(describe_device(device) + (family == "cpu" ? "" : ", which the artifact lacks")));
    }
  }
  if (is_held(kPlugIns)) obstacles.emplace_back("an AMD GPU must be named, as the device tinygrad:AMD is in Python");
  fail_for_no_variant(failure, plan, name, options.target, joined(obstacles, "; "));
}

}  // namespace

void DeviceChoice::passed_over(const std::string& objection) {
  reason += ", and " + objection;
  had_alternatives = true;
}

FoundDevices find_family(std::string_view family, std::span<const Backend> backends) {
  const auto backend = std::ranges::find(backends, family, &Backend::name);
  if (backend == backends.end()) return {.why_none = "this build of camber has no back end for it"};
  try {
    FoundDevices found = {backend->find_devices()};
    if (found.devices.empty()) found.why_none = "its driver finds no such device";
    return found;
  } catch (const Error& cause) {
    if (cause.kind() != ErrorKind::Device) throw;
    return {.why_none = cause.what()};
  }
}

std::vector<std::shared_ptr<const Device>> devices_named(const std::string& name, std::span<const Backend> backends) {
  for (const auto& device : find_family(kPlugIns, backends).devices) {
    if (device->name() == name) return {device};
  }
  const DeviceName wanted = parse_device_name(name);
  const auto [devices, why_none] = find_family(wanted.family, backends);
  if (wanted.index.value_or(0) >= devices.size()) {
    fail(ErrorKind::Device, "the device {} is not available: {}; camber devices lists those that are", in_quotes(name),
         devices.empty() ? why_none : "this machine has no such device");
  }
  if (wanted.index) return {devices[*wanted.index]};
  return devices;
}

DeviceChoice choose_device(const Plan& plan, const std::string& name, const LoadOptions& options,
                           std::span<const Backend> backends) {
  if (!options.opencl_form.empty()) {
    const std::string_view target = opencl_target(options.opencl_form);
    if (family_of(options.target) == "opencl" && options.target != target) {
      reject("the target {} is not of the form {}", in_quotes(options.target), options.opencl_form);
    }
  }
  if (options.opencl_queue != nullptr) {
    return choose_among({opencl_device_behind(options.opencl_queue, options.device)}, "its queue was given", plan, name,
                        options);
  }
  if (options.device == "auto") return choose_first(plan, name, options, backends);
  return choose_among(devices_named(options.device, backends), formatted("{} was asked for", options.device), plan,
                      name, options);
}

}  // namespace camber
