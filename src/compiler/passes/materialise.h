// Fusion assumes that a kernel evaluates each element of an operand once. A GPU kernel does so in every thread that
// wants it, so some of what was fused is better as a map of its own.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// The pointers that one GPU kernel may take.
inline constexpr size_t kMaxKernelTensors = 120;

// Stores an operand of a matmul or convolution first, if it is costly to evaluate or is not read along its depth. The
// weights of a large attention are left for its micro-kernel, which computes each once.
void materialise_operands(ir::Graph& graph);

// Gives suppressions and filters, which work in place, a map for their epilogue.
void split_in_place_epilogues(ir::Graph& graph);

// Stores parts of any expression first, until no node has more sources than a kernel can take.
void limit_sources(ir::Graph& graph);

}  // namespace camber::passes
