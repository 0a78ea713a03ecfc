// Choosing tiles by measuring them.
#pragma once

#include "compiler/compile.h"

namespace camber {

// Sets `options.tile_rank` to the tiles that are fastest on this processor, for the targets that it runs. Each is timed
// inside whole steps, where its weights are as cold as they will be. Winners are cached by processor and kernel.
void tune(const std::vector<Path>& files, CompileOptions& options);

}  // namespace camber
