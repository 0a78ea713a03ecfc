// What the writers of all kernel families share.
#pragma once

#include "compiler/backends/gpu/contraction.h"
#include "compiler/backends/gpu/grid.h"
#include "compiler/backends/gpu/thread_printer.h"

namespace camber::codegen {

// One node's code, within a kernel that may have several.
struct Stage {
  ThreadPrinter& printer;
  ir::NodeId target;
  Gpu gpu;

  // To be called once, by every thread, after the constants that it wants early and before any other access.
  std::function<void(int64_t blocks)> await_sources;

  // Writes `body` behind a barrier, unless it is the first. It may use no variable that an earlier phase declared.
  std::function<void(const std::function<void()>& body)> phase;
};

struct StageNeeds {
  std::string_view family;
  int64_t blocks = 1;
  int64_t scratch_bytes = 0;  // at the start of shared memory
};

// The results that one thread passes through the epilogue and stores.
class Results {
 public:
  Results(const Contraction& contraction, Stage& stage) : contraction_(contraction), stage_(stage) {}

  // Nothing is stored unless `live` holds, but `position` is always inside the shape.
  void add(const ir::Indices& position, const ir::Expr& live, const ir::Expr& sum);

  const std::vector<ir::Expr>& values() const { return values_; }
  void store() const;

 private:
  const Contraction& contraction_;
  Stage& stage_;
  std::vector<ir::Expr> values_;
  std::vector<ir::Expr> live_;
  ir::Indices offsets_;
};

}  // namespace camber::codegen
