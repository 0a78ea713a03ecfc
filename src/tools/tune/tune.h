// Choosing a schedule's fields by measuring them.
#pragma once

#include "compiler/compile.h"

namespace camber {

// Sets `options.revise` to give each target that a device here runs its fastest launches, and notes what that gained.
// The result is cached by device and by the model's kernels.
void tune(const std::vector<Path>& files, CompileOptions& options);

}  // namespace camber
