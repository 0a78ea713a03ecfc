#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::cpu {

MicroKernels micro_kernels();

}  // namespace camber::codegen::cpu
