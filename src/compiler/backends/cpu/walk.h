// A region's walk down its rows: where each member's window lies, and the loop over a task's steps.
#pragma once

#include "compiler/backends/cpu/tiling.h"
#include "compiler/emit/source_writer.h"
#include "compiler/schedule/regions.h"

namespace camber::codegen {

// The rows that a member is asked for at a time.
Bands bands_of(const Region& region, size_t member);

// Each of `calls` lacks the arguments from `first` on, and knows member k's window as `windowk`. The windows come after
// the floats of scratch that the members use themselves. Gives the floats in all.
int64_t write_walk(const ir::Graph& graph, const Region& region, const std::vector<std::string>& calls,
                   int64_t scratch_floats, SourceWriter& out);

}  // namespace camber::codegen
