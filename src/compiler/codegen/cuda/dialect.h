#pragma once

#include "compiler/codegen/gpu/dialect.h"

namespace camber::codegen {

// Over kernels/gpu/cuda_prelude.h.
const Dialect& cuda_dialect();

}  // namespace camber::codegen
