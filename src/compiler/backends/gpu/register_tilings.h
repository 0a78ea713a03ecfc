// How a loop form is shared among threads that each keep a tile in registers.
//
// At batch 1 a kernel's time is mostly the wait for its first loads and the length of one thread's code. So work is
// spread over the whole chip first, by splitting the depth if there are too few results, and tiles grow only after.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::gpu {

std::vector<Tiling> map_tilings(const Site& site);

// Depthwise convolution. Neighbouring pixels share most of their loads, and neighbouring channels a vector.
double window_cost(const Site& site);
std::vector<Tiling> window_tilings(const Site& site);

// Matrix-vector products, and reductions of rows: neighbouring threads read neighbouring vectors of one row.
double along_depth_cost(const Site& site);
std::vector<Tiling> along_depth_tilings(const Site& site);

// Reductions down columns, such as pooling.
std::vector<Tiling> across_depth_tilings(const Site& site);

// Matmuls and dense convolutions, with each loaded value used for a row or a column of the tile.
std::vector<Tiling> matmul_tilings(const Site& site);

}  // namespace camber::codegen::gpu
