// Substituting one node into another: the step that simplification, layout and fusion share.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Past this, composing index maps costs more in division than a copy costs in memory traffic.
inline constexpr int kMaxIndexDepth = 2;

// What a load from the map `source` stands for.
ir::Expr element_of(const ir::Node& source, const ir::Index& offset);

// A map that costs nothing to repeat: a literal, or one load at a static offset, perhaps converted to float.
bool is_view(const ir::Node& node);

// `node`, reading through every view that it loads from.
ir::Node with_views_inlined(const ir::Graph& graph, ir::Node node);

}  // namespace camber::passes
