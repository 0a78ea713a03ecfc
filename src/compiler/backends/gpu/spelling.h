// The IR's operations in the C that CUDA and OpenCL share, which has no templates and traps on nothing.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/expr.h"

namespace camber::codegen {

// The arguments may be written more than once, so they must be names or literals.
std::string spell_for_gpu(ir::Op op, DType argument_type, const std::vector<std::string>& arguments);
std::string spell_saturation(const std::string& value, DType from, DType to);

// In the order of a sort, where NaN is greater than any number.
std::string spell_sorts_lower(const std::string& a, const std::string& b);

}  // namespace camber::codegen
