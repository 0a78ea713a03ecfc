// What the kernels of attention share.
//
// A thread keeps the greatest score so far of each of its queries, and its sums relative to that, which it scales down
// whenever the greatest rises. Splits merge the same way. In the source, `top[r]`, `total[r]` and `sums[i]` are
// carried, and `acc` holds one trip's products of queries and keys.
#pragma once

#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

class AttentionWriter {
 protected:
  // Element `length * run + element` of an axis. Spelling it so lets a run share one test and one load.
  struct InRun {
    InRun(int64_t extent, const ir::Index& run, int64_t length = 1, int64_t element = 0);

    ir::Index place;
    ir::Expr exists;
  };

  struct Sum {
    int64_t row = 0;  // among the thread's own
    InRun column;
    int64_t order = 0;  // among those of its row, if they do not come in order
  };

  AttentionWriter(const Site& site, NodeOutput& output, int64_t keys_in_trip);
  virtual ~AttentionWriter() = default;

  InRun row_at(const ir::Index& within) const { return {sizes_.rows, block_[1] * tile_.rows + within}; }

  // Ready to print. An element is zero unless all the conditions hold.
  ir::Expr element(const ir::Operand& operand, const InRun& row, const InRun& column,
                   const std::vector<ir::Expr>& conditions);
  ir::Expr query(const InRun& row, const InRun& depth);
  ir::Expr key(const InRun& depth, const InRun& own);
  ir::Expr value(const InRun& own, const InRun& column);

  std::string exchanged(const std::string& value, int64_t distance);

  // Makes `top` the row's greatest score, and gives what to subtract from scores. That is finite, so that hidden ones
  // add nothing.
  std::string raise(int64_t row, const std::string& top);

  // Of the first few rows: by row and key, as `acc` is.
  std::vector<std::string> write_weights(int64_t rows);

  // With matrix instructions a warp takes 16 queries, and four threads each hold a quarter of a row's keys and columns.
  ir::Index quarter() const { return thread_of(site_) % 4; }
  void hold_fragments(int64_t key_fragments);
  std::vector<std::string> pairs_of(const std::vector<ir::Expr>& operands);
  std::vector<std::string> write_weight_pairs();  // from the fragments in `products`, by row and fragment
  virtual ir::Index own_column(const ir::Index& number) const { return number; }  // within the block's

  int64_t declare_scratch(int64_t least_floats);
  void declare_carried();
  void finish();

  // The whole kernel, if its operands go straight from memory to registers.
  NodeNeeds write_from_registers(const std::vector<ir::Expr>& queries, const std::function<void()>& write_trip);

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const ir::Node& scores_;
  ir::MatMulSizes sizes_;  // of the second matmul, whose depth is the keys
  int64_t depth_;          // of the first
  BlockTile tile_;
  int64_t sharers_;  // the threads of one split
  int64_t trips_;
  ir::Indices block_;  // its matrix, and its place down and across
  ir::Index split_;
  ir::Index trip_;  // counted through all the splits

  // What one thread holds.
  int64_t key_sharers_ = 1;  // the lanes that have other keys of the same rows
  std::vector<InRun> rows_;
  std::vector<InRun> own_keys_;
  std::vector<Sum> sums_;

 private:
  bool rounds() const { return site_.scheduled.kernel->precision == Precision::Fast; }
  ir::Index fragment_row(const ir::Index& half) const;
  ir::Indices at(const Shape& shape, const InRun& row, const InRun& column) const;
  ir::Expr score_of(const ir::Expr& product, const InRun& row, const InRun& own) const;
  ir::Expr result_of(const ir::Expr& sum, const ir::Expr& top, const ir::Expr& total) const;
  std::string combined(ir::Op op, const std::string& a, const std::string& b);
  std::string across_row(ir::Op op, std::string value);
  int64_t splits_merged_at_once() const;
  void merge_splits(int64_t first, int64_t count);
  void write_results();
  void recompute(const InRun& row, const InRun& column);
};

}  // namespace camber::codegen::gpu
