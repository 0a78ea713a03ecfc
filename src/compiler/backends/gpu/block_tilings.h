// How a matmul, or a convolution of one group as an implicit matmul, is cut into a rectangle of results for each block.
#pragma once

#include "compiler/ir/contractions.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::gpu {

struct BlockTile {
  explicit BlockTile(const Tiling& tiling)
      : rows(tiling.tile[0] * tiling.grid[0]), columns(tiling.tile[1] * tiling.grid[1]), splits(tiling.splits) {}

  int64_t rows;
  int64_t columns;
  int64_t splits;

  template <class Number>
  Number blocks(const ir::MatMulOf<Number>& sizes) const {
    return sizes.batch * divide_up(sizes.rows, rows) * divide_up(sizes.columns, columns);
  }

  // Of a row of partial sums, padded so that a warp writes to different banks.
  int64_t pitch() const { return columns + (columns % 16 == 0 ? 8 : 0); }
  int64_t partial_sums() const { return splits * rows * pitch(); }
};

// Through shared memory, in float32: for those that fill the chip.
inline constexpr int64_t kSide = 4;    // of a thread's tile of results, and the floats in a vector
inline constexpr int64_t kSlice = 16;  // of depth, for each split in each turn of the loop

double shared_tile_cost(const Site& site);
std::vector<Tiling> shared_tilings(const Site& site);

// With matrix instructions. A warp multiplies this many rows by this many columns, and loads this much depth at a time.
inline constexpr int64_t kFragmentRows = 16;
inline constexpr int64_t kFragmentColumns = 8;
inline constexpr int64_t kFragmentDepth = 32;

inline constexpr double kMmaCost = 0.125;

std::vector<Tiling> mma_tilings(const Site& site);
double mma_cycles(const Site& site);  // of the best of them

// The contractions of a launch share the chip by their work.
int64_t own_cores(const Site& site);

// The first few, in order of their cost.
std::vector<Tiling> cheapest(const std::vector<Tiling>& tilings, const std::function<double(const Tiling&)>& cost);

}  // namespace camber::codegen::gpu
