// Weights of narrow types. Large ones keep their size in the artifact, and the graph expands them.
#pragma once

#include "compiler/onnx/translation.h"

namespace camber::onnx {

// The value for a tensor of `type`, whose `bytes` are packed as ONNX packs them: the first element in the lowest bits.
ir::Value narrow_weights(Translation& translation, const NarrowType& type, const Shape& shape,
                         const SharedBytes& bytes);

// Data that stays as it is, where the compiler would otherwise store what the graph computes from it.
ir::Value packed_constant(ir::Graph& graph, Tensor data);

// One of the fields of `bits` that make up a uint8, counted from the lowest, as a float32.
ir::Expr bit_field(const ir::Expr& byte, int bits, const ir::Index& place);

}  // namespace camber::onnx
