// From the names that users write to the targets that get a variant.
#pragma once

#include "compiler/codegen/cpu/target.h"
#include "compiler/compile.h"

namespace camber {

struct ResolvedTarget {
  codegen::CpuTarget cpu;
  Precision precision = Precision::Exact;
};

// Expands `host`, `auto` and `x86-64`, and gives each target once, in a fixed order.
std::vector<ResolvedTarget> resolve_targets(const CompileOptions& options);

}  // namespace camber
