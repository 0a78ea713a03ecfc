// Fusion on a CPU where a step decides the sizes, so that no rounds can be planned. That leaves nodes whose every row
// reads only the same row of the others, as from an attention's scores to the matmul that weighs by them.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

// The leading axes that such a node's rows are counted through, and the elements in one row.
int row_axes(const ir::Node& node);
ir::Size row_size(const ir::Node& node);

// `nodes` and `users` are by node. The group begins and ends with a matmul, and its tasks are left for the caller to
// count.
std::optional<FusionGroup> rows_ending_at(const ir::Graph& graph, const std::vector<ScheduledNode>& nodes,
                                          const std::vector<std::vector<ir::NodeId>>& users, ir::NodeId last);

}  // namespace camber::codegen
