// Choosing tiles by measuring them.
#pragma once

#include "compiler/compile.h"

namespace camber {

// Sets `options.tile_rank` to the tiles that are fastest on this machine's processor and its first OpenCL device. Each
// is timed inside whole steps, where its weights are as cold as they will be. Winners are cached by device and kernel.
void tune(const std::vector<Path>& files, CompileOptions& options);

}  // namespace camber
