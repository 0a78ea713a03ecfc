// Winograd's F(4x4, 3x3), for undilated 3x3 convolutions of stride 1 with constant weights.
//
// On floats it is not for `exact`: every output of a patch takes rounding error from all its inputs, so one huge or
// infinite input spoils outputs whose own window never sees it.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

// The points +-a and +-b. Near-reciprocal points round several times less than the textbook's 1 and 2, and these keep
// every coefficient of the run-time transforms exact in float32.
inline constexpr double kWinogradA = 0.625;
inline constexpr double kWinogradB = 1.5;

bool has_winograd_window(const ir::Graph& graph, const ir::Node& convolution);
bool suits_winograd(const ir::Graph& graph, const ir::Node& convolution);

// It must save enough arithmetic to pay for the transforms, and for fetching four times the weights.
double winograd_cost(const Site& site);
double integer_winograd_cost(const Site& site);

// As float32 [36, panel, C, 16].
void pack_for_winograd(Packer& packer, ir::Node& convolution);

}  // namespace camber::codegen::cpu
