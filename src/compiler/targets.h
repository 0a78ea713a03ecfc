// From the names that users write to the targets that get a variant.
#pragma once

#include "compiler/backends/cpu/target.h"
#include "compiler/backends/cuda/target.h"
#include "compiler/compile.h"

namespace camber {

template <class Target>
struct Resolved {
  Target target;
  Precision precision = Precision::Exact;
};

struct Targets {
  std::vector<Resolved<codegen::CpuTarget>> cpu;
  std::vector<Resolved<codegen::CudaTarget>> cuda;
  std::optional<Precision> opencl;
};

// Expands `host`, `auto`, `x86-64` and `cuda`, and gives each target once, in a fixed order.
Targets resolve_targets(const CompileOptions& options);

}  // namespace camber
