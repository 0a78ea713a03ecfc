#include "compiler/schedules.h"

#include <algorithm>

#include "compiler/passes/wide_sums.h"
#include "compiler/schedule/scheduler.h"
#include "compiler/schedule/selection.h"

namespace camber {
namespace {

using namespace codegen;

bool uses_extension(const MicroKernels& table, const ir::Graph& graph, const ResolvedTarget& resolved) {
  MicroKernels added = table;
  std::erase_if(added, [&](const MicroKernel* row) { return (row->needs & resolved.target.extension) == 0; });
  return std::ranges::any_of(graph.nodes, [&](const ir::Node& node) {
    return node.result && !eligible_kernels(added, graph, node, resolved.target, resolved.precision).empty();
  });
}

}  // namespace

void for_each_schedule(const Model& model, const CompileOptions& options,
                       const std::function<void(const ResolvedTarget&, const Schedule&)>& visit,
                       const passes::AfterPass& after_pass) {
  const std::vector<ResolvedTarget> targets = resolve_targets(options);
  ir::Graph graph = model.graph;
  passes::run(passes::shared_passes(), graph, after_pass);
  for (auto next = targets.begin(); next != targets.end();) {
    const NamedBackend* const owner = next->owner;
    const MicroKernels table = owner->backend.micro_kernels();
    ir::Graph own = graph;
    passes::run(owner->backend.passes(), own, after_pass);
    // The targets of a back end share one graph, so only the rows that all of them have count.
    passes::split_wide_sums(
        own, [&](const ir::Node& node) { return !eligible_kernels(table, own, node, {}, Precision::Exact).empty(); });
    passes::run(passes::final_passes(), own, after_pass);
    Scheduler scheduler(own, model.states, table, options.preferred_kernel);
    for (; next != targets.end() && next->owner == owner; ++next) {
      if (next->target.extension != 0 && !uses_extension(table, own, *next)) continue;
      Schedule schedule = scheduler.schedule(next->target, next->precision);
      options.revise(schedule);
      visit(*next, schedule);
    }
  }
}

}  // namespace camber
