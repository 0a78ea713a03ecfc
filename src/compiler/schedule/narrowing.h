#pragma once

#include "compiler/ir/graph.h"

namespace camber::codegen {

// Stores as float16 each weight and result that is read only as an operand of float16 contractions.
void narrow_storage(ir::Graph& graph);

}  // namespace camber::codegen
