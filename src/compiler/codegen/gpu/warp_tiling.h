// How a product is shared among blocks and warps, when tensor cores are used.
#pragma once

#include "compiler/codegen/gpu/grid.h"

namespace camber::codegen {

// A warp multiplies this many rows by this many columns, and loads this much depth at a time.
inline constexpr int64_t kFragmentRows = 16;
inline constexpr int64_t kFragmentColumns = 8;
inline constexpr int64_t kFragmentDepth = 32;

struct ProductSizes {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  int64_t left_bytes = 2;  // of an element, as it is stored
};

struct WarpTiling {
  int64_t row_fragments = 1;  // of one warp
  int64_t column_fragments = 1;
  int64_t row_warps = 1;  // of one block
  int64_t column_warps = 1;
  int64_t splits = 1;  // warps that share a tile, taking its depth in turns
  int64_t unroll = 1;  // turns whose loads are in flight at once

  int64_t rows() const { return row_warps * row_fragments * kFragmentRows; }
  int64_t columns() const { return column_warps * column_fragments * kFragmentColumns; }

  // Of a row of partial sums, padded so that a warp writes to different banks.
  int64_t pitch() const { return columns() + (columns() % 16 == 0 ? 8 : 0); }
};

WarpTiling choose_warp_tiling(const ProductSizes& sizes, const Gpu& gpu);

}  // namespace camber::codegen
