#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// The length to which a kernel scales each row of activations. With rounding, it stays within the largest int16.
float int16_row_length(int64_t depth);

// Moves each product with constant weights to int16, where that is quicker. Each column is scaled so that its length,
// rounding included, is under 2^16; its step joins the epilogue. Panels become [panel, ceil(K / 2), 16] pairs.
void use_int16(ir::Graph& graph);

// Does the same for the products that sum exactly. Their factors are whole numbers of 9 bits, so nothing is scaled or
// rounded, and the results keep their bits.
void use_whole_int16(ir::Graph& graph);

}  // namespace camber::passes
