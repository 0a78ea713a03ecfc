// The operands and the results of one block's rectangle of a matmul.
#pragma once

#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

// Rows and columns are counted within the block's tile.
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
  enum class Beyond : uint8_t { Last, Zero };  // what rows or columns past the end are
  ir::Expr left(const ir::Index& row, const InRun& depth, Beyond beyond = Beyond::Last) const;
  ir::Expr right(const InRun& depth, const InRun& column, Beyond beyond = Beyond::Last) const;

  ir::Index partial_offset(const ir::Index& split, const ir::Index& row, const ir::Index& column) const;

  // The totals of the splits' partial sums, dealt out a few adjacent columns to each thread.
  Results results() const;

  // For a thread that holds whole sums.
  Results no_results() const { return {form_, site_.scheduled.id, printer_}; }
  void add(Results& results, const ir::Index& row, const InRun& column, const ir::Expr& sum) const;

  // The stores of a kernel on the tensor cores, as overflow.h says: of results(), or of a thread's `count` own.
  void store(const Results& results) const;
  using Place = std::function<std::pair<ir::Index, ir::Index>(const ir::Index& number)>;
  void store(std::span<const Results> results, std::span<const ir::Expr> witnesses, int64_t count,
             const Place& row_and_column) const;

 private:
  ir::Indices position_of(const ir::Index& row, const InRun& column) const;
  ir::Expr has_row(const ir::Index& row) const;
  ir::Expr has_column(const InRun& column) const;
  ir::Expr element(const ir::Expr& factor, const ir::Indices& position, const InRun& depth,
                   const ir::Expr& exists) const;
  int64_t dealt_width() const;
  ir::Expr total_at(const ir::Index& row, const ir::Index& column) const;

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
