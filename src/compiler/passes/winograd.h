#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// The points +-a and +-b. Near-reciprocal points round several times less than the textbook's 1 and 2, and these keep
// every coefficient of the run-time transforms exact in float32.
inline constexpr double kWinogradA = 0.625;
inline constexpr double kWinogradB = 1.5;

// Moves each undilated 3x3 convolution of stride 1 to F(4x4, 3x3), where that saves enough arithmetic to pay for the
// transforms and for fetching the weights. Its panels, which must be constant, become float32 [36, panel, C, 16].
//
// Not for `exact`: every output of a patch takes rounding error from all its inputs, so one huge or infinite input
// spoils outputs whose own window never sees it.
void use_winograd(ir::Graph& graph);

}  // namespace camber::passes
