// Where each node's elements lie while a step runs.
#pragma once

#include "compiler/model.h"
#include "compiler/schedule/schedule.h"

namespace camber::codegen {

// Fills in the places, the constants and the arena's size. Each output must have a node of its own. Results share the
// arena wherever their lifetimes allow, and never with a source of the launch that writes them.
void plan_memory(Schedule& schedule, const std::vector<StateLink>& states);

}  // namespace camber::codegen
