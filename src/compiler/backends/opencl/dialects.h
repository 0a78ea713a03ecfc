#pragma once

#include "compiler/backends/gpu/dialect.h"

namespace camber::codegen {

// OpenCL C 1.2 with buffers and local memory, or with images and no local memory.
const Dialect& opencl_dialect(bool with_images);

}  // namespace camber::codegen
