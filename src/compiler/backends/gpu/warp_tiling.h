// How a product is shared among blocks and warps, when tensor cores are used.
#pragma once

#include "compiler/backends/gpu/block_product.h"

namespace camber::codegen {

// A warp multiplies this many rows by this many columns, and loads this much depth at a time.
inline constexpr int64_t kFragmentRows = 16;
inline constexpr int64_t kFragmentColumns = 8;
inline constexpr int64_t kFragmentDepth = 32;

struct WarpTiling {
  int64_t row_fragments = 1;  // of one warp
  int64_t column_fragments = 1;
  int64_t row_warps = 1;  // of one block
  int64_t column_warps = 1;
  int64_t splits = 1;  // warps that share a tile, taking its depth in turns
  int64_t unroll = 1;  // turns whose loads are in flight at once

  BlockTile tile() const {
    return {row_warps * row_fragments * kFragmentRows, column_warps * column_fragments * kFragmentColumns, splits};
  }
};

// `left_bytes` is the size in which an element of the left operand is stored.
WarpTiling choose_warp_tiling(const ProductSizes& sizes, int64_t left_bytes, const Gpu& gpu);

}  // namespace camber::codegen
