// What the quantised operators share with the quantised forms of fused ones.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

// Places among a node's inputs. The weights' scale and zero point each follow the activations'.
struct DenseInputs {
  size_t scales = 0;
  size_t zeros = 0;
  size_t bias = 0;
};

// Input 0 times input 1, which are bytes, as floats.
Value quantised_dense_layer(Call& call, const DenseInputs& inputs);

}  // namespace camber::onnx
