// From the names that users write to the targets that get a variant.
#pragma once

#include "compiler/backends/backend.h"
#include "compiler/compile.h"

namespace camber {

struct ResolvedTarget {
  const codegen::NamedBackend* owner = nullptr;
  codegen::Target target;
  Precision precision = Precision::Exact;
};

// Expands names such as `auto`, `host` and `x86-64`, and gives each target once, in a fixed order: by back end, GPUs
// first.
std::vector<ResolvedTarget> resolve_targets(const CompileOptions& options);

}  // namespace camber
