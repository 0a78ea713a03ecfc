// A whole graph for one GPU target, up to the point where a toolchain is needed.
#pragma once

#include "compiler/backends/gpu/waves.h"
#include "compiler/emit/source_file.h"
#include "compiler/schedule/memory_plan.h"

namespace camber::codegen {

struct GpuProgram {
  Variant variant;  // its kernels, launches and arena
  std::vector<SourceFile> modules;
};

// What plan_memory() needs to know of the waves.
std::vector<MemoryUse> memory_uses(const std::vector<Wave>& waves);

// A launch for each wave, in order. A rank above 0 tries other sizes of block and tile, which tensor cores cannot.
GpuProgram emit_program(const ir::Graph& graph, const std::vector<Wave>& waves, const MemoryPlan& memory,
                        const Gpu& gpu, const std::function<int(const std::string& symbol)>& rank_of);

}  // namespace camber::codegen
