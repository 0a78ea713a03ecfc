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

// Whether `user` may compute the map `source` itself, over `domain`. A map that can be empty has no element for a
// clamp to fall on, and an update must read nothing that another could change.
bool can_inline(const ir::Node& source, const ir::Node& user, const ir::Sizes& domain);

// `node`, reading through every view that it loads from.
ir::Node with_views_inlined(const ir::Graph& graph, ir::Node node);

}  // namespace camber::passes
