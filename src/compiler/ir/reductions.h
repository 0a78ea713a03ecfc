// The algebra of each kind of reduction.
#pragma once

#include <span>
#include <vector>

#include "compiler/ir/graph.h"

namespace camber::ir {

// Of a kind with two values, these describe the first: a sum, before it becomes the mean, or the maximum.
Expr identity_of(Reduce::Kind kind, DType dtype);
Op combiner_of(Reduce::Kind kind);

constexpr bool has_two_values(Reduce::Kind kind) { return kind >= Reduce::Kind::Moments; }
inline bool has_two_values(const Node& node) { return node.is<Reduce>() && has_two_values(node.as<Reduce>().kind); }

// In two sweeps: the first value from what combining `count` terms gave, and then what each term adds to the second.
Expr centre_of(Reduce::Kind kind, const Expr& combined, int64_t count);
Expr spread_of(Reduce::Kind kind, const Expr& term, const Expr& centre);

// In one sweep: the values of some of the terms, which Moments follows with their count. They merge in any grouping.
using Partial = std::vector<Expr>;

// Where `exists` does not hold, `term` must be the identity.
Partial partial_of(Reduce::Kind kind, const Expr& term, const Expr& exists);
Partial merged(Reduce::Kind kind, std::span<const Partial> partials);

// The same for partials that lie elsewhere. `fold` combines a value of each, and `first` is the first value of one.
using Fold = std::function<Expr(Op op, const std::function<Expr(const Partial&)>& value)>;
Partial merged(Reduce::Kind kind, const Expr& first, const Fold& fold);

}  // namespace camber::ir
