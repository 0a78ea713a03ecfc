#include "compiler/backends/gpu/overflow.h"

#include <algorithm>

namespace camber::codegen::gpu {

using namespace ir;

void store_or_recompute(ThreadPrinter& printer, std::span<const Results> results, std::span<const Expr> witnesses,
                        int64_t count, const std::function<void(const Index&)>& recompute) {
  SourceWriter& out = printer.out();
  const std::string sum = joined(witnesses, " + ", [&](const Expr& witness) { return printer.print(witness); });
  out.block(formatted("if (fabs({}) < (f32)kInfinity)", sum), [&] { std::ranges::for_each(results, &Results::store); });
  out.block("else",
            [&] { printer.rolled_loop(kResultAxis, count, [&] { recompute(Index::axis(kResultAxis, count)); }); });
}

// NaN ends the loop, so that a step whose input is NaN is not slow to fail.
void add_products(ThreadPrinter& printer, const Size& terms, const Expr& left, const Expr& right) {
  const auto add = [&] {
    const std::string factor = printer.print(left);
    printer.out().line("spare[0] = multiply_add({}, {}, spare[0]);", factor, printer.print(right));
  };
  printer.rolled_loop(kInnerAxis, terms, add, "spare[0] == spare[0]");
}

}  // namespace camber::codegen::gpu
