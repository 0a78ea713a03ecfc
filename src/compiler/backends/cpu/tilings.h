// Tiles and tasks for each family of micro-kernels, best first. They follow from the sizes and the target alone, never
// from the number of threads. In a fusion group, every axis of the grid has one task.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

// Each comment gives the axes of the grid.
std::vector<Tiling> loop_tilings(const Site& site);            // tasks
std::vector<Tiling> row_tilings(const Site& site);             // bands of rows, each of which is taken in order
std::vector<Tiling> matmul_tilings(const Site& site);          // matrices, bands, columns
std::vector<Tiling> convolution_tilings(const Site& site);     // images, bands, groups, columns
std::vector<Tiling> small_winograd_tilings(const Site& site);  // images, bands, columns
std::vector<Tiling> winograd_tilings(const Site& site);        // images, bands, columns
std::vector<Tiling> depthwise_tilings(const Site& site);       // bands through all the images, channels

}  // namespace camber::codegen::cpu
