// Questions about how an expression walks memory, which decide layouts, fusion and loop order.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

// The offset of each position of a dense array of this shape, over the axes from `first`.
Index dense_offset(const Sizes& shape, int first = 0);

// Roughly how far `index` moves with each step along `axis`, looking through divisions and clamps.
double pace(const Index& index, int axis);

// Whether `read`, over an image's [batch, row, column, channel], finds each channel in a plane of its own.
bool reads_planes(const Expr& read);

// Whether the last axis of `domain` comes in runs of `length`, within which `index` counts up by one.
bool has_adjacent_runs(const Index& index, const Sizes& domain, int64_t length);

// The values that `index` can take while each of the leading axes stays within its side of `box`.
Interval range_within(const Index& index, std::span<const Interval> box);

// How deeply quotients, remainders and clamps nest in the indices of `expr`. Zero if all are affine.
int index_depth(const Expr& expr);

// The load that moves the most data: it spans the most axes, and is not of a constant if another will do.
Expr principal_load(const Graph& graph, const Expr& expr);

// Whether `read`, over `domain`, is a load that takes every element of its source once, in storage order.
bool reads_in_order(const Graph& graph, const Expr& read, const Sizes& domain);

// Whether what is computed from the node, or the expression, may be worked out at compile time, and stored.
bool is_foldable(const Node& node);
bool loads_only_constants(const Graph& graph, const Expr& expr);

// What a node takes at the bounds of its sizes.
size_t bytes_at_most(const Node& node);

// The type in which a node's elements lie in memory.
DType storage_type(const Node& node);

}  // namespace camber::ir
