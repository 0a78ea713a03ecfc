// The writers of a stage's code.
#pragma once

#include "compiler/backends/gpu/stage.h"

namespace camber::codegen {

// Any squeezed contraction, in the arithmetic of its own type. Sums are taken in an order fixed by the sizes.
StageNeeds write_register_tiles(const Contraction& contraction, Stage& stage);

// The rest have barriers of their own, and are written within one phase.

// A float32 product or convolution through shared memory, if it is large enough to gain by that.
bool suits_shared_tiles(const ir::Node& node, const Gpu& gpu);
StageNeeds write_shared_tiles(const ir::Node& node, Stage& stage);

// A product, or a convolution of one group as an implicit product, in float16 with float32 sums.
StageNeeds write_tensor_cores(const ir::Node& node, Stage& stage);

// A scan, sort, scatter or suppression. The last two work in place, and so must have no epilogue.
StageNeeds write_ordered(const ir::Node& node, Stage& stage);

}  // namespace camber::codegen
