// HIP, as clang compiles it without ROCm's headers.
#pragma once

#include "compiler/backends/gpu/dialect.h"

namespace camber::codegen::amd {

const Dialect& hip_dialect();

}  // namespace camber::codegen::amd
