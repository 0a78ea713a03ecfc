#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives each output that has elements a computed node of its own, whose kernel can then write straight into the
// caller's buffer. Copies are added where an output is an input, a constant or another output, and removed elsewhere.
void give_outputs_storage(ir::Graph& graph);

}  // namespace camber::passes
