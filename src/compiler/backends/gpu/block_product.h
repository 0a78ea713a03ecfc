// A product, or a convolution of one group as an implicit product, of which each block takes a rectangle of results.
#pragma once

#include "compiler/backends/gpu/stage.h"

namespace camber::codegen {

struct ProductSizes {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
};

ProductSizes sizes_of(const ir::Node& product);

struct BlockTile {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t splits = 1;  // groups of threads that each sum a part of the depth

  int64_t blocks(const ProductSizes& sizes) const {
    return sizes.batch * divide_up(sizes.rows, rows) * divide_up(sizes.columns, columns);
  }

  // Of a row of partial sums, padded so that a warp writes to different banks.
  int64_t pitch() const { return columns + (columns % 16 == 0 ? 8 : 0); }
  int64_t partial_sums() const { return splits * rows * pitch(); }
};

// Rows and columns are counted within the block's tile. Past the end of the product, they repeat its last.
class BlockProduct {
 public:
  BlockProduct(const ir::Node& node, const BlockTile& tile, Stage& stage);

  // An element of an operand, ready to print. Indices that come in runs are given as `length * run + element`, which
  // lets a run share one test and one load. Depth past the end is zero.
  struct InRun {
    ir::Index run;
    int64_t length = 1;
    int64_t element = 0;
  };
  ir::Expr left(const ir::Index& row, const InRun& depth) const;
  ir::Expr right(const InRun& depth, const InRun& column) const;

  ir::Index partial_offset(const ir::Index& split, const ir::Index& row, const ir::Index& column) const;

  // The totals of the partial sums, dealt out a few adjacent columns to each thread.
  Results results() const;

 private:
  ir::Indices position_of(const ir::Index& row, const InRun& column) const;
  ir::Expr element(const ir::Expr& factor, const ir::Indices& position, const InRun& depth) const;

  Contraction contraction_;
  Stage& stage_;
  ProductSizes sizes_;
  BlockTile tile_;
  Shape batch_;
  Shape rows_;
  ir::Indices block_;  // its batch, and its place down and across
};

}  // namespace camber::codegen
