#pragma once

#include "compiler/backends/gpu/dialect.h"

namespace camber::codegen {

// Over kernels/cuda_prelude.h.
const Dialect& cuda_dialect();

}  // namespace camber::codegen
