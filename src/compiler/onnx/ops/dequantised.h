// Models in the QDQ form, where float operators stand between DequantizeLinear and QuantizeLinear.
//
// Each dequantised tensor is remembered as whole numbers and a scale. A product of two is taken on the whole numbers,
// and remembered likewise, so the layer comes to what its quantised operator would.
#pragma once

#include "compiler/onnx/ops/quantisation.h"

namespace camber::onnx {

// The tensor that `scaled` stands for, which is remembered as such.
Value real_of(Call& call, const Scaled& scaled);

// Null unless `real` is remembered, and of that kind.
const Scaled* as_scaled(Call& call, const Value& real, Scaled::Kind kind);

// Whether the scales are known, and none is zero, denormal, infinite or NaN.
bool is_tame(Call& call, const Value& scales);

// product(x, weights), on integers if `x` has one scale, and the weights are constants with one for each position of
// `channel_axis`, which becomes the last axis of the result.
Value layer_product(Call& call, const Value& x, const Value& weights, int channel_axis, const Product& product);

// y + bias, on integers if both have the same scale. The bias is first put through `lay_out`.
Value layer_sum(Call& call, const Value& y, const Value& bias,
                const std::function<Value(const Value&)>& lay_out = std::identity());

}  // namespace camber::onnx
