#include "tools/tune/tune.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/os/processor.h"
#include "base/version.h"
#include "compiler/targets.h"
#include "runtime/device_choice.h"
#include "tools/compile/load_model.h"
#include "tools/shapes.h"
#include "tools/tune/search.h"

namespace camber {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, choices, default_seconds, tuned_seconds)

namespace {

// The first device here that runs the target.
std::shared_ptr<const Device> device_for(const ResolvedTarget& resolved) {
  for (const auto& device : find_family(resolved.owner->name, built_in_backends()).devices) {
    if (std::ranges::count(device->targets(), resolved.target.name) > 0) return device;
  }
  return nullptr;
}

Tuning recall_or_run(Search& search, const std::string& shapes, const Device& device, KernelCache& records) {
  const Variant& variant = search.variant();
  const std::string kernels =
      joined(variant.launches, " ", [&](const Launch& launch) { return variant.kernels[launch.kernel].symbol; });
  const Fingerprint key = Fingerprint::of(bytes_of(formatted("{} {} {} {} {}{}", version(), processor_name(),
                                                             device.description(), variant.target, kernels, shapes)));
  if (const std::optional<SharedBytes> record = records.find(key)) return nlohmann::json::parse(record->text());
  Tuning tuning = search.run();
  records.keep(key, SharedBytes::adopt(nlohmann::json(tuning).dump()));
  return tuning;
}

std::string gain_of(const std::string& target, const Tuning& tuning) {
  const auto changed =
      std::ranges::count_if(tuning.choices, [](const LaunchChoice& choice) { return choice != LaunchChoice(); });
  const double speedup = changed == 0 ? 1 : tuning.default_seconds / tuning.tuned_seconds;
  return formatted("tuning {} gained {:.1f}%: with {} launch(es) changed, a step takes {:.3f} ms in place of {:.3f} ms",
                   target, 100 * (speedup - 1), changed, 1e3 * tuning.default_seconds / speedup,
                   1e3 * tuning.default_seconds);
}

}  // namespace

void tune(const std::vector<Path>& files, CompileOptions& options) {
  // The compilation that follows gives its own notes.
  const Model model = load_model(files, options.model, [](const std::string&) {});
  const Interface interface = model.interface();
  const std::string shapes = describe(interface, modest_shapes(interface));
  if (!shapes.empty()) options.note("tuning at " + shapes);
  KernelCache records(options.note, "tuning");
  std::map<std::string, Tuning> tunings;
  for (const ResolvedTarget& resolved : resolve_targets(
           {.targets = options.targets, .precision = options.precision, .present_gpu = options.present_gpu})) {
    // The device itself chooses among the forms that one name gives.
    if (resolved.target.extension != 0 ||
        resolved.owner->backend.targets_named(resolved.target.name, options.present_gpu).empty())
      continue;
    const std::shared_ptr<const Device> device = device_for(resolved);
    if (device == nullptr) {
      options.note(formatted("no device here runs {}, which keeps its default schedule", resolved.target.name));
      continue;
    }
    Search search(model,
                  {.targets = {resolved.target.name},
                   .precision = resolved.precision,
                   .jobs = options.jobs,
                   .progress = options.progress},
                  {.device = device->name()});
    const std::string& target = search.variant().target;
    options.note(gain_of(target, tunings[target] = recall_or_run(search, shapes, *device, records)));
  }
  options.revise = [tunings](codegen::Schedule& schedule) {
    if (const auto found = tunings.find(schedule.target.name); found != tunings.end()) found->second.apply(schedule);
  };
}

}  // namespace camber
