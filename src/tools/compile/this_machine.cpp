#include "tools/compile/this_machine.h"

#include <algorithm>

#include "artifact/kernel_abi.h"
#include "compiler/onnx/data_files.h"
#include "compiler/targets.h"
#include "io/arrays/npz.h"
#include "openpilot/compose/generation.h"
#include "runtime/device_choice.h"
#include "tools/compile/compile_files.h"
#include "tools/compile/load_model.h"
#include "tools/verify/onnx/goldens.h"
#include "tools/verify/verify.h"

namespace camber {
namespace {

std::optional<std::string> first_target_among(const std::vector<std::shared_ptr<const Device>>& devices) {
  for (const auto& device : devices) {
    const std::vector<std::string> targets = device->targets();
    if (!targets.empty() && !device->objection_under({})) return targets.front();
  }
  return std::nullopt;
}

// A target that stands for several variants says only which kind of device to load on.
LoadOptions load_options_for(const std::string& device, const std::string& target) {
  if (target.find('=') != std::string::npos) reject("an entry has its own precision, so --target cannot give one");
  const bool names_cpus = target == "host" || target == "x86-64";
  if (!names_cpus && target != "cuda" && target != "opencl")
    return {.device = device, .target = target == "auto" ? "" : target};
  const std::string family = names_cpus ? "cpu" : target;
  if (device != "auto" && !device.starts_with(family)) {
    reject("the device {} does not run the target {}", in_quotes(device), target);
  }
  return {.device = device == "auto" ? family : device};
}

std::string compile_target_for(const std::string& device, const std::string& target) {
  const std::string& named = target.empty() || (target == "auto" && device != "auto") ? device : target;
  if (named.starts_with("opencl")) return "opencl";
  if (&named == &target) return target;
  return device.starts_with("cuda") ? "cuda" : "host";
}

class ThisMachine final : public tank::Machine {
 public:
  ThisMachine(const std::string& device, const std::string& target, const Observer& observer)
      : load_(load_options_for(device, target)), observer_(observer) {
    options_.targets = {compile_target_for(device, target)};
    options_.note = observer.note;
    options_.progress = [observer](std::string_view, int done, int total) {
      observer.progress("compile", done, total);
    };
    options_.present_gpu = [device](std::string_view family) {
      return device.starts_with(family) ? first_target_among(devices_named(device, built_in_backends()))
                                        : present_gpu(family);
    };
  }

  const Variant& choose(const Plan& plan, const std::string& name) override {
    return *choose_device(plan, name, load_, built_in_backends()).variant;
  }

  // A listing asks once for each entry.
  void require_compiler() override {
    if (!std::exchange(has_tried_tools_, true)) {
      try {
        try_tools();
      } catch (const Error& error) {
        lack_ = error;
      }
    }
    if (lack_) throw Error(*lack_);
  }

  void compile(const tank::Manifest& manifest, const std::vector<Path>& models, const std::optional<Path>& bound,
               const Path& artifact) override {
    CompileOptions options = options_;
    options.model = manifest.options;
    options.precision = manifest.precision;
    for (const auto& [name, tensor] : bound ? read_npz(*bound) : std::vector<NamedTensor>()) {
      options.model.bound[name] = tensor;
    }
    compile_files(models, artifact, options);
  }

  std::optional<std::string> check(const Path& artifact, const Path& inputs, const Path& golden) override {
    return failures_among(compare_with_golden(artifact, inputs, golden, {.load = load_}));
  }

  void build(const tank::Manifest& recipe, const std::vector<Path>& models, const Path& folder) override {
    CompileOptions options = options_;
    options.model = recipe.options;
    options.precision = recipe.precision;
    Properties& settings = options.model.settings;
    if (options.model.openpilot) settings = openpilot::with_settings_of_generation(models, settings);
    const Model model = load_model(models, options.model, options.note);
    camber::compile(model, folder / tank::kArtifactName, options);
    const Model fixed = fixed_model(model, models, options.model);
    const Path inputs = folder / tank::kInputsName;
    const Path golden = folder / tank::kGoldenName;
    write_goldens(fixed, inputs, golden, Integers::ZeroOrOne);
    if (is_quantised(fixed) && check(folder / tank::kArtifactName, inputs, golden))
      add_roundings(fixed, inputs, golden, GoldenBy::Interpreter, golden, observer_);
  }

  std::set<Path> data_named_by(const Path& model) override { return external_data_names(model); }

 private:
  void try_tools() {
    CompileOptions quiet = options_;
    quiet.note = [](const std::string&) {};
    Plan outline;
    for (const auto& [owner, target, precision] : resolve_targets(quiet)) {
      outline.variants.push_back({.target = target.name,
                                  .abi_version = abi::kVersion,
                                  .toolchain = owner->backend.toolchain(target)->version()});
    }
    try {
      choose(outline, "");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Environment) throw;  // a device's own objection is clear as it is
      fail(ErrorKind::Environment, "the goldens could not be checked, as {} does not run {}",
           load_.device == "auto" ? "this machine" : "the device " + load_.device, options_.targets.front());
    }
  }

  LoadOptions load_;
  Observer observer_;
  CompileOptions options_;
  bool has_tried_tools_ = false;
  std::optional<Error> lack_;
};

}  // namespace

std::optional<std::string> present_gpu(std::string_view family) {
  return first_target_among(find_family(family, built_in_backends()).devices);
}

std::unique_ptr<tank::Machine> this_machine(const std::string& device, const std::string& target,
                                            const Observer& observer) {
  return std::make_unique<ThisMachine>(device, target, observer);
}

}  // namespace camber
