// Which rows of the table of micro-kernels may compute a node, and which of them does.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

// In the table's order. `node` has its weights as the model gave them.
MicroKernels eligible_kernels(const MicroKernels& table, const ir::Graph& graph, const ir::Node& node,
                              const Target& target, Precision precision);

// The cheapest of the node's candidates that can run at this site. One named `preferred` costs nothing.
const MicroKernel* cheapest_kernel(const Site& site, std::string_view preferred);

// Infinite where a row cannot run at the site.
double cost_at(const Site& site, const MicroKernel& kernel);

// Gives each node of the launch its cheapest micro-kernel, and that kernel's best tiling.
void choose_tilings(const Schedule& schedule, ScheduledLaunch& launch, std::string_view preferred = {});

// The contractions that are better with their depth split, and into how many parts.
std::map<ir::NodeId, int64_t> depth_parts_in(const Schedule& schedule);

}  // namespace camber::codegen
