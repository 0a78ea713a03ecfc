// What a back end for a GPU takes from here: passes, and rows of the table that are written in plain C.
#pragma once

#include "compiler/backends/gpu/writers.h"
#include "compiler/passes/pipeline.h"

namespace camber::codegen::gpu {

std::span<const passes::Pass> passes();

// Those of `exact`. A back end says whether its weights lie in blocks of texels.
std::vector<Row> float32_rows(bool in_texels);

}  // namespace camber::codegen::gpu
