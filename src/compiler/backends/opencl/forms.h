// The two forms in which a model is written as OpenCL C 1.2. The runtime chooses between them.
#pragma once

#include <array>
#include <string_view>

#include "compiler/backends/gpu/grid.h"

namespace camber::codegen {

struct OpenClForm {
  std::string_view target;
  Gpu gpu;
};

// Buffers and local memory, for desktop GPUs; then images and no local memory, for Adreno and Mali.
std::array<OpenClForm, 2> opencl_forms();

}  // namespace camber::codegen
