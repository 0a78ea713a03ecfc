#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Reads through views, evaluates every node that depends on constants alone, and turns loads of a known value into
// literals. A view of a constant is never evaluated, so weights keep their storage type and stay in their file.
void simplify(ir::Graph& graph);

}  // namespace camber::passes
