// The code of one node, within a kernel that may have several, for each family of micro-kernels.
#pragma once

#include "compiler/backends/gpu/grid.h"
#include "compiler/backends/gpu/thread_printer.h"
#include "compiler/ir/reductions.h"

namespace camber::codegen::gpu {

struct NodeOutput {
  ThreadPrinter& printer;

  // To be called once, by every thread, after the constants that it wants early and before any other access.
  std::function<void(const ir::Size& blocks)> await_sources;

  // Writes `body` behind a barrier, unless it is the first. It may use no variable that an earlier phase declared.
  std::function<void(const std::function<void()>& body)> phase;
};

struct NodeNeeds {
  ir::Size blocks = 1;
  int64_t scratch_bytes = 0;  // at the start of shared memory
};

using Writer = NodeNeeds(const Site& site, NodeOutput& output);
using Row = MicroKernelRow<Writer>;

// Any loop form, in the arithmetic of its own type. Sums are taken in an order fixed by the sizes.
Writer write_register_tiles;

// If the node is a map that takes one round, loads its constants ahead of the nodes before it in its group.
void load_constants_of_map(const Site& site, NodeOutput& output);

// The rest cannot fuse, and are written within one phase. A suppression or a filter has no epilogue.
Writer write_shared_tiles, write_mma, write_attention, write_mma_attention;
Writer write_scan, write_sort, write_scatter, write_suppress, write_filter;

// The results that one thread passes through the epilogue and stores.
class Results {
 public:
  Results(const LoopForm& form, ir::NodeId target, ThreadPrinter& printer)
      : form_(form), target_(target), printer_(printer) {}

  // Nothing is stored unless `live` holds, but `position` is always inside the shape.
  void add(const ir::Indices& position, const ir::Expr& live, const ir::Partial& totals);

  const std::vector<ir::Expr>& values() const { return values_; }
  const std::vector<ir::Expr>& totals() const { return totals_; }
  void store() const;

 private:
  const LoopForm& form_;
  ir::NodeId target_;
  ThreadPrinter& printer_;
  std::vector<ir::Expr> values_;
  std::vector<ir::Expr> totals_;
  std::vector<ir::Expr> live_;
  ir::Indices offsets_;
};

}  // namespace camber::codegen::gpu
