// Sequences and optionals exist only while a model is imported.
//
// The value of a sequence is a token, under which the translation keeps its tensors. So it passes through names,
// functions, a branch that is known and an unrolled loop like any other. An optional is what it holds, or else a token.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

// `then` or `otherwise`, by a condition that is known only at run time. Both are tensors or sequences of equal shapes.
Value either(Call& call, const Value& condition, const Value& then, const Value& otherwise);

}  // namespace camber::onnx
