// Fusion moves a node into its only user, and never computes an element more often than before.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Joins maps that read one another element for element. Working from the last node back, the branches of a diamond
// (x * sigmoid(x), or GELU in nine nodes) merge first, which leaves their common source with one user.
void fuse_elementwise(ir::Graph& graph);

// Makes a map the epilogue of the reduction, convolution or matmul that it reads element for element.
void fuse_epilogues(ir::Graph& graph);

// Moves each remaining map into the one load that reads it, whatever the order of that load.
void fuse_prologues(ir::Graph& graph);

}  // namespace camber::passes
