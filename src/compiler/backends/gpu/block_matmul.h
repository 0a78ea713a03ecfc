// The operands and the results of one block's rectangle of a matmul.
#pragma once

#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

// Rows and columns are counted within the block's tile. Past the end of the matmul, they repeat its last.
class BlockMatMul {
 public:
  BlockMatMul(const Site& site, ThreadPrinter& printer);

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

  const Site& site_;
  ThreadPrinter& printer_;
  LoopForm form_;
  ir::MatMulSizes sizes_;
  BlockTile tile_;
  ir::Sizes batch_;
  ir::Sizes rows_;
  ir::Indices block_;  // its batch, and its place down and across
};

}  // namespace camber::codegen::gpu
