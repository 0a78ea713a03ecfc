// Operands go straight from memory to the registers that the tensor cores read, with no copy in shared memory.
//
// A sum does not care in which order its depth is taken, so long as both operands agree. So where the instruction
// expects a thread to hold two words that lie apart, it is given any two of four adjacent ones: one 16-byte load.
#pragma once

#include "compiler/backends/gpu/block_matmul.h"

namespace camber::codegen::gpu {

// For float16, unless a subclass says how another type is held and multiplied.
class MmaWriter {
 public:
  MmaWriter(const Site& site, NodeOutput& output);
  virtual ~MmaWriter() = default;

  NodeNeeds write();

 protected:
  struct Element {
    ir::Expr factor;
    ir::Expr operand;  // what is loaded for it
  };

  virtual ir::Expr operand_of(const ir::Expr& factor, bool /*is_left*/) { return factor; }
  virtual std::string word_of(std::span<const Element> elements, bool is_left);
  virtual std::string instruction() const { return "multiply_tiles"; }

  ThreadPrinter& printer_;

 private:
  // A thread holds one of a fragment's eight lines, and a quarter of that line's depth or columns.
  ir::Index line() const { return thread_of(site_) % site_.target.lanes / 4; }
  ir::Index quarter() const { return thread_of(site_) % 4; }

  // A fragment of rows is two sets of eight lines.
  ir::Index own_row(int64_t set) const { return warp_[1] * (row_fragments_ * kFragmentRows) + 8 * set + line(); }
  ir::Index first_column(int64_t fragment) const {
    return (warp_[2] * column_fragments_ + fragment) * kFragmentColumns;
  }

  void add_elements(int64_t turn, std::vector<Element>& elements);
  void multiply(std::span<const Element> elements);
  void share_sums();

  const Site& site_;
  NodeOutput& output_;
  SourceWriter& out_;
  const Tiling& tiling_;
  int64_t run_;  // of depth, for each thread in each turn
  int64_t row_fragments_;
  int64_t column_fragments_;
  BlockMatMul matmul_;
  ir::Indices warp_;  // its split, and its place down and across
  ir::Size trips_;    // of the loop over the depth
};

}  // namespace camber::codegen::gpu
