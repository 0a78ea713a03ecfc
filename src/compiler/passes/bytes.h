#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Keeps quantised tensors in 8 bits between kernels. Where fusion has made a node shift and scale the bytes that it has
// just computed, it stores the bytes, and its users do the rest as they load them. No result changes.
void store_in_bytes(ir::Graph& graph);

}  // namespace camber::passes
