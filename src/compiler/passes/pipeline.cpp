#include "compiler/passes/pipeline.h"

#include <array>

#include "compiler/passes/float16.h"
#include "compiler/passes/fusion.h"
#include "compiler/passes/int16.h"
#include "compiler/passes/layout.h"
#include "compiler/passes/lookalikes.h"
#include "compiler/passes/outputs.h"
#include "compiler/passes/packing.h"
#include "compiler/passes/products.h"
#include "compiler/passes/siblings.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/staging.h"
#include "compiler/passes/tidy.h"
#include "compiler/passes/weight_order.h"
#include "compiler/passes/winograd.h"

namespace camber::passes {

std::span<const Pass> shared_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"tidy", tidy},  // so that nothing dead is folded
      {"simplify", simplify},
      {"choose_layouts", choose_layouts},
  });
  return kPasses;
}

std::span<const Pass> cpu_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"fuse_elementwise", fuse_elementwise},
      {"fuse_epilogues", fuse_epilogues},  // before prologues: an epilogue finds its operand in a register
      {"fuse_prologues", fuse_prologues},
      {"flatten_products", flatten_products},
      {"merge_siblings", merge_siblings},
      {"unify_lookalikes", unify_lookalikes},
      {"pack_weights", pack_weights},
      {"give_outputs_storage", give_outputs_storage},
  });
  return kPasses;
}

std::span<const Pass> x86_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({{"use_whole_int16", use_whole_int16}});
  return kPasses;
}

std::span<const Pass> fast_x86_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({{"use_winograd", use_winograd}, {"use_int16", use_int16}});
  return kPasses;
}

std::span<const Pass> gpu_passes() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"fuse_elementwise", fuse_elementwise},
      {"fuse_epilogues", fuse_epilogues},
      {"fuse_prologues", fuse_prologues},
      {"flatten_products", flatten_products},
      {"stage_operands", stage_operands},
      {"unify_lookalikes", unify_lookalikes},
      {"limit_sources", limit_sources},
      {"split_in_place_epilogues", split_in_place_epilogues},
      {"give_outputs_storage", give_outputs_storage},
  });
  return kPasses;
}

std::span<const Pass> cuda_passes(Precision precision) {
  static constexpr auto kExact = std::to_array<Pass>({{"order_weights", order_weights}});
  static constexpr auto kFast = std::to_array<Pass>({
      {"use_tensor_cores", use_tensor_cores},
      {"order_weights", order_weights},
      {"narrow_tensor_core_operands", narrow_tensor_core_operands},
  });
  if (precision == Precision::Fast) return kFast;
  return kExact;
}

std::span<const Pass> opencl_passes(Precision precision) {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"order_weights_in_blocks", order_weights_in_blocks},
      {"narrow_product_operands", narrow_product_operands},  // for `fast` only
  });
  return std::span(kPasses).first(precision == Precision::Fast ? 2 : 1);
}

void run(std::span<const Pass> passes, ir::Graph& graph, const AfterPass& after) {
  for (const Pass& pass : passes) {
    pass.run(graph);
    tidy(graph);
    after(pass.name, graph);
  }
}

}  // namespace camber::passes
