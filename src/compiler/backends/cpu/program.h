// A whole graph for one CPU target, up to the point where a toolchain is needed.
#pragma once

#include "compiler/backends/cpu/target.h"
#include "compiler/emit/source_file.h"
#include "compiler/schedule/memory_plan.h"

namespace camber::codegen {

struct CpuProgram {
  Variant variant;  // all but its code and toolchain
  std::vector<SourceFile> units;
};

// Given the symbol of a kernel with its default tile, the rank of the tile to use.
using TileRank = std::function<int(const std::string& symbol)>;

// A launch for each region, in order.
CpuProgram emit_program(const ir::Graph& graph, const std::vector<Region>& regions, const MemoryPlan& memory,
                        const CpuTarget& target, const TileRank& tile_rank);

}  // namespace camber::codegen
