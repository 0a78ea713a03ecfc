// Tensors as RGBA images, which mobile GPUs read through a faster cache than buffers, and pad with zeros for nothing.
#pragma once

#include "compiler/schedule/schedule.h"

namespace camber::codegen {

// A texel is so many adjacent elements.
inline constexpr int64_t kTexelLanes = 4;

// The weights and intermediate results that contractions read, where they fill whole texels and fit.
Images choose_images(const ir::Graph& graph);

}  // namespace camber::codegen
