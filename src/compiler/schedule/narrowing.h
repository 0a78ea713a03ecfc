#pragma once

#include "compiler/ir/graph.h"

namespace camber::codegen {

// These store as float16 each weight, or each result, that is read only as an operand of float16 contractions.
void narrow_weights(ir::Graph& graph);
void narrow_results(ir::Graph& graph);

}  // namespace camber::codegen
