// Sorts and scatters in a form that a GPU does in near-linear time, with no atomic operation.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives every scatter its updates in one row, in the order of their offsets, and those of one offset in their old
// order. Each element can then look up its own.
void sort_scatters(ir::Graph& graph);

// Turns a long sort into sorts of short runs, and maps that merge two runs at a time.
void merge_long_sorts(ir::Graph& graph);

}  // namespace camber::passes
