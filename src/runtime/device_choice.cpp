#include "runtime/device_choice.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "artifact/plan_check.h"
#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"

namespace camber {
namespace {

struct DeviceName {
  std::string backend;  // or "auto"
  std::optional<size_t> index;
};

DeviceName parse_device_name(const std::string& text) {
  if (text == "auto" || text == "cpu" || text == "cuda" || text == "opencl") return {text};
  for (const std::string backend : {"cuda", "opencl"}) {
    if (!text.starts_with(backend + ":")) continue;
    size_t index = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + backend.size() + 1, end, index);
    if (error == std::errc() && stop == end) return {backend, index};
  }
  reject("unknown device {}; use auto, cpu, cuda[:N] or opencl[:N]", in_quotes(text));
}

std::vector<std::shared_ptr<const Device>> devices_named(const std::string& text, std::span<const Backend> backends) {
  const DeviceName wanted = parse_device_name(text);
  std::vector<std::shared_ptr<const Device>> devices;
  bool is_built_in = false;
  for (const Backend& backend : backends) {
    if (wanted.backend != "auto" && wanted.backend != backend.name) continue;
    is_built_in = true;
    try {
      const auto found = backend.find_devices();
      devices.insert(devices.end(), found.begin(), found.end());
    } catch (const Error& cause) {
      if (wanted.backend == "auto") continue;
      fail(ErrorKind::Device, "the device {} is not available: {}; camber devices lists those that are",
           in_quotes(text), cause.what());
    }
  }
  if (wanted.index.value_or(0) >= devices.size()) {
    fail(ErrorKind::Device, "the device {} is not available: {}; camber devices lists those that are", in_quotes(text),
         is_built_in ? "this machine has no such device" : "this build of camber has no back end for it");
  }
  if (wanted.index) return {devices[*wanted.index]};
  return devices;
}

bool can_load(const Device& device, const Variant& variant) {
  const auto is_accepted = [&](const Code& code) { return device.accepts(code.format); };
  return is_understood(variant) && (variant.code.empty() || std::ranges::any_of(variant.code, is_accepted));
}

const Variant* best_variant(const Device& device, const Plan& plan, const std::string& only_target) {
  for (const std::string& target : device.targets()) {
    if (!only_target.empty() && target != only_target) continue;
    for (const Variant& variant : plan.variants) {
      if (variant.target == target && can_load(device, variant)) return &variant;
    }
  }
  return nullptr;
}

std::string describe_variant(const Variant& variant) {
  return printable(variant.target) + (is_understood(variant) ? "" : " (in a form that this release cannot load)");
}

std::string describe_device(const std::shared_ptr<const Device>& device) {
  const std::vector<std::string> targets = device->targets();
  return formatted("{} runs {}", device->name(), targets.empty() ? "no target of camber's" : joined(targets));
}

}  // namespace

std::vector<Backend> built_in_backends() {
  return {{"cuda", cuda_devices}, {"cpu", [] { return std::vector{cpu_device()}; }}};
}

DeviceChoice choose_device(const Artifact& artifact, const LoadOptions& options, std::span<const Backend> backends) {
  const auto devices = devices_named(options.device, backends);
  for (const auto& device : devices) {
    if (const Variant* variant = best_variant(*device, artifact.plan(), options.target)) return {device, variant};
  }
  const std::string wanted = options.target.empty() ? "" : printable(options.target) + " ";
  fail(ErrorKind::Environment,
       "{} has no {}variant for this machine: it holds {}, and the device {}; compile it again with such a --target",
       in_quotes(artifact.name()), wanted, joined(artifact.plan().variants, ", ", describe_variant),
       joined(devices, "; ", describe_device));
}

}  // namespace camber
