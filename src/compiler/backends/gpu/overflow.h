// What keeps tensor cores right for values that their operands cannot hold.
//
// Such a value becomes infinite, and so then does every sum that it is a term of, or NaN. A thread that finds one
// computes its results again, slowly, in float32.
#pragma once

#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

// Stores the results if all the witnesses are finite. If not, calls `recompute` for each number below `count`.
void store_or_recompute(ThreadPrinter& printer, std::span<const Results> results, std::span<const ir::Expr> witnesses,
                        int64_t count, const std::function<void(const ir::Index& number)>& recompute);

// Adds the products of two prepared expressions along kInnerAxis to spare[0].
void add_products(ThreadPrinter& printer, const ir::Size& terms, const ir::Expr& left, const ir::Expr& right);

}  // namespace camber::codegen::gpu
