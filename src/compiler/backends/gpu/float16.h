// `fast` on a GPU. Only the operands of contractions are rounded: sums, epilogues and everything else stay float32.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::codegen::gpu {

// Whether a contraction is large enough to gain, unless its weights lie outside the range of float16, or they are
// float32 and its sums are short.
bool suits_float16(const ir::Graph& graph, const ir::Node& node);

// The same, for one that has work for matrix instructions.
bool suits_mma(const ir::Graph& graph, const ir::Node& node);

}  // namespace camber::codegen::gpu
