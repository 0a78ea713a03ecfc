#include "compiler/passes/pipeline.h"

#include <array>

#include "base/cancellation.h"
#include "compiler/passes/fusion.h"
#include "compiler/passes/layout.h"
#include "compiler/passes/lookalikes.h"
#include "compiler/passes/matmuls.h"
#include "compiler/passes/outputs.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/statistics.h"
#include "compiler/passes/tidy.h"
#include "compiler/passes/weight_scales.h"

namespace camber::passes {

std::span<const Pass> shared_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"tidy", tidy},  // so that nothing dead is folded
      {"simplify", simplify},
      {"hoist_weight_scales", hoist_weight_scales},
      {"choose_layouts", choose_layouts},
      {"fuse_elementwise", fuse_elementwise},
      {"fuse_epilogues", fuse_epilogues},  // before prologues: an epilogue finds its operand in a register
      {"merge_statistics", merge_statistics},
      {"fuse_prologues", fuse_prologues},
      {"flatten_matmuls", flatten_matmuls},
      {"unify_lookalikes", unify_lookalikes},
  });
  return kPasses;
}

std::span<const Pass> final_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({{"give_outputs_storage", give_outputs_storage}});
  return kPasses;
}

void run(std::span<const Pass> passes, ir::Graph& graph, const AfterPass& after) {
  for (const Pass& pass : passes) {
    throw_if_cancelled();
    pass.run(graph);
    tidy(graph);
    after(pass.name, graph);
  }
}

}  // namespace camber::passes
