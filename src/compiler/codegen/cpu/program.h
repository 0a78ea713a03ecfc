// A whole graph for one CPU target, up to the point where a toolchain is needed.
#pragma once

#include "compiler/codegen/cpu/target.h"
#include "compiler/codegen/memory_plan.h"
#include "compiler/codegen/source_file.h"

namespace camber::codegen {

struct CpuProgram {
  Variant variant;  // all but its code and toolchain
  std::vector<SourceFile> units;
};

// A launch for each computed node, in order.
CpuProgram emit_program(const ir::Graph& graph, const MemoryPlan& memory, const CpuTarget& target);

}  // namespace camber::codegen
