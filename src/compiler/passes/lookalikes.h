#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Finds crowds of nodes that differ only in where their loads start, as the pieces of a Split and the steps of a loop
// do, and has each look its starts up in a constant of its own. They then share one kernel, which is compiled once.
void unify_lookalikes(ir::Graph& graph);

}  // namespace camber::passes
