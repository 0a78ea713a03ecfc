#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Stores each map and reduction with its axes in the order in which its principal source is stored; users read it
// through the inverse permutation. Convolutions are channels-last, so that layout spreads to everything downstream of
// them, and the transposes that the importer put around each one cancel. A matmul is computed transposed where that
// puts the constant or smaller operand on the right.
void choose_layouts(ir::Graph& graph);

}  // namespace camber::passes
