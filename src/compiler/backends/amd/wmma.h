// Matmuls, and convolutions of one group, on RDNA's matrix instructions.
#pragma once

#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::amd {

inline constexpr int64_t kWmmaSide = 16;  // the rows, the columns and the depth of one instruction
inline constexpr int64_t kRun = 8;        // of depth, in one load

// The slices of both operands that a block holds in shared memory for one trip: a line for each row, then each column.
// A tiling's `unroll` is the instructions that each split takes along the depth in a trip.
struct Slices {
  explicit Slices(const Tiling& tiling)
      : lines(gpu::BlockTile(tiling).rows + gpu::BlockTile(tiling).columns),
        depth(kWmmaSide * tiling.unroll * tiling.splits) {}

  int64_t pitch() const { return depth + kRun; }  // padded, so that a wave reads different banks
  int64_t bytes() const { return 2 * lines * pitch(); }

  int64_t lines;
  int64_t depth;
};

std::vector<Tiling> wmma_tilings(const Site& site);
gpu::Writer write_wmma;

}  // namespace camber::codegen::amd
