#pragma once

#include "compiler/backends/gpu/dialect.h"
#include "compiler/emit/program.h"

namespace camber::codegen::gpu {

Program emit_program(const Schedule& schedule, const Dialect& dialect);

}  // namespace camber::codegen::gpu
