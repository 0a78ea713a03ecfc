#include "compiler/backends/gpu/stage.h"

#include "compiler/ir/rewrite.h"

namespace camber::codegen {

using namespace ir;

void Results::add(const Indices& position, const Expr& live, const Expr& sum) {
  const Indices axes = contraction_.at(position);
  const Expr value = replace_reads(substitute(contraction_.result, axes),
                                   [&](const Expr& read) { return read->op == Op::Accumulator ? sum : read; });
  values_.push_back(stage_.printer.prepared(value));
  live_.push_back(live);
  offsets_.push_back(substitute(contraction_.offset, axes));
}

void Results::store() const {
  ThreadPrinter& printer = stage_.printer;
  // The compiler could not move a load above a store, which might be to the same memory.
  printer.load_all(values_);
  for (size_t next = 0; next < values_.size();) {
    const Expr& live = live_[next];
    printer.when(live, [&] {
      std::vector<Assignment> assignments;
      for (; next < values_.size() && live_[next] == live; ++next) {
        assignments.push_back({offsets_[next], printer.print(values_[next])});
      }
      printer.store(stage_.target, assignments);
    });
  }
}

}  // namespace camber::codegen
