#pragma once

#include "compiler/emit/program.h"

namespace camber::codegen::cpu {

Program emit_program(const Schedule& schedule);

}  // namespace camber::codegen::cpu
