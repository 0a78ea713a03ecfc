#include "compiler/schedules.h"

#include "compiler/schedule/scheduler.h"

namespace camber {

void for_each_schedule(const Model& model, const CompileOptions& options,
                       const std::function<void(const ResolvedTarget&, const codegen::Schedule&)>& visit,
                       const passes::AfterPass& after_pass) {
  const std::vector<ResolvedTarget> targets = resolve_targets(options);
  ir::Graph graph = model.graph;
  passes::run(passes::shared_passes(), graph, after_pass);
  for (auto next = targets.begin(); next != targets.end();) {
    const codegen::NamedBackend* const owner = next->owner;
    ir::Graph own = graph;
    passes::run(owner->backend.passes(), own, after_pass);
    passes::run(passes::final_passes(), own, after_pass);
    codegen::Scheduler scheduler(std::move(own), model.states, owner->backend.micro_kernels(),
                                 options.preferred_kernel);
    for (; next != targets.end() && next->owner == owner; ++next) {
      codegen::Schedule schedule = scheduler.schedule(next->target, next->precision);
      options.revise(schedule);
      visit(*next, schedule);
    }
  }
}

}  // namespace camber
