// Fusion assumes that a kernel evaluates each element of an operand once. A GPU kernel does so in every thread that
// wants it, so some of what was fused is better as a map of its own.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// The pointers that one GPU kernel may take.
inline constexpr size_t kMaxKernelTensors = 120;

// Products with no more rows than this read each weight once, as a matrix-vector product does.
inline constexpr int64_t kFewRows = 4;

// Of a product or a convolution: how many results use each weight, and how many terms each result has.
int64_t rows_of(const ir::Node& product);
int64_t depth_of(const ir::Node& product);

// Stores an operand of a product or convolution first, if it is costly to evaluate or is not read along its depth.
void stage_operands(ir::Graph& graph);

// Gives scatters and suppressions, which work in place, a map for their epilogue.
void split_in_place_epilogues(ir::Graph& graph);

// Stores parts of any expression first, until no node has more sources than a kernel can take.
void limit_sources(ir::Graph& graph);

}  // namespace camber::passes
