// Walking and rebuilding expressions. Shared parts are handled once, and lookups inside indices are included.
#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/expr.h"

namespace camber::ir {

// Every distinct part of `expr`, arguments before their users.
std::vector<Expr> parts_of(const Expr& expr);

// Every distinct load.
std::vector<Expr> loads_of(const Expr& expr);

// Replaces axis k with `axes[k]`.
Expr substitute(const Expr& expr, const Indices& axes);
Index substitute(const Index& index, const Indices& axes);

// Replaces one axis and leaves the others.
Expr substitute_axis(const Expr& expr, int axis, const Index& value);

// Replaces each load and accumulator with what `replace` returns for it, once its own index has been rewritten.
Expr replace_reads(const Expr& expr, const std::function<Expr(const Expr& read)>& replace);

// The same for each operation from Neg on, once its arguments have been rewritten.
Expr replace_operations(const Expr& expr, const std::function<Expr(const Expr& operation)>& replace);

// The same for each size that is not a constant.
using ReplaceSize = std::function<Size(const Size&)>;
Expr replace_sizes(const Expr& expr, const ReplaceSize& replace);

void for_each_atom(const Index& index, const std::function<void(const Atom&)>& visit);

// Drops the clamps that cannot act where `condition`, an InRange, holds. The result is in bounds only there.
Expr assuming(const Expr& expr, const Expr& condition);

// Also drops the test itself.
Expr taking_as_true(const Expr& expr, const Expr& condition);

}  // namespace camber::ir
