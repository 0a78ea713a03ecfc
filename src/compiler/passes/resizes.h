#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Resizing mixes pixels and a matmul mixes channels, so they commute. Where a matmul's first or last channels come from
// an enlarged picture, as in a feature pyramid, they are multiplied at the small size, and the products are enlarged.
void multiply_before_resizing(ir::Graph& graph);

}  // namespace camber::passes
