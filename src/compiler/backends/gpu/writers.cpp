#include "compiler/backends/gpu/writers.h"

#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {

using namespace ir;

void Results::add(const Indices& position, const Expr& live, const Partial& totals) {
  const Indices axes = form_.at(position);
  for (int64_t number = 0; number < std::ssize(form_.results); ++number) {
    const auto with_total = [&](const Expr& read) { return read->op == Op::Accumulator ? totals[number] : read; };
    values_.push_back(printer_.prepared(replace_reads(substitute(form_.results[number], axes), with_total)));
    totals_.push_back(totals[number]);
    live_.push_back(live);
    offsets_.push_back(substitute(form_.offset, axes) + number);
  }
}

void Results::store() const {
  // The compiler could not move a load above a store, which might be to the same memory.
  printer_.load_all(values_);
  for (size_t next = 0; next < values_.size();) {
    const Expr& live = live_[next];
    printer_.when(live, [&] {
      std::vector<Assignment> assignments;
      for (; next < values_.size() && live_[next] == live; ++next) {
        assignments.push_back({offsets_[next], printer_.print(values_[next])});
      }
      printer_.store(target_, assignments);
    });
  }
}

}  // namespace camber::codegen::gpu
