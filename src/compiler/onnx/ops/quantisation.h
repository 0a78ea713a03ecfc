// Linear quantisation, and integer products. Their arithmetic is on whole numbers in float32, where it is exact.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

// real = (stored - zero) * scale. Both are float32, and broadcast against the tensor that they describe.
struct Quantisation {
  Value scale;
  Value zero;
  DType stored = DType::U8;
  const NarrowType* narrow = nullptr;  // that `stored` holds
};

// Inputs `i` and `i + 1`, a scale and a zero point. If that is left out, it is a zero of type `stored`.
Quantisation read_quantisation(Call& call, size_t i, DType stored);

// One value for all of `x`, one for each position along an axis, or one for each block of positions there.
Value spread(const Value& parameter, const Value& x, int64_t along, int64_t block = 0);

// The quantised numbers of `x` in float32, and the same less `zero`.
Value in_float32(Call& call, const Value& x);
Value centred(Call& call, const Value& x, const Value& zero);

Value dequantise(Call& call, const Value& x, const Quantisation& quantisation);
using Division = std::function<Expr(const Expr& real, const Expr& scale)>;
Value quantise(Call& call, const Value& real, const Quantisation& quantisation,
               const Division& divide = std::divides());
// The same for a number of steps that is already divided by the scale. NaN gives the least level.
Value round_steps(Call& call, const Value& steps, const Quantisation& quantisation);

// The same for sums of integer products, whose own scale is `scale`.
Value requantise(Call& call, const Value& sums, const Value& scale, const Quantisation& result);

// To uint8, with the range that `x` spans.
Quantisation dynamic_quantisation(const Value& x);

// The product of any matrix, quantised with its own range, and 8-bit `weights`.
std::function<Value(const Value&)> dynamic_product(Call& call, const Value& weights, const Quantisation& quantisation);

using Product = std::function<Value(const Value& x, const Value& weights)>;

// A convolution or matrix product of centred 8-bit values, in float32 if no sum can round there and otherwise in int32.
// Each sum takes the weights along `summed_axes`. The first gives nothing if int32 could overflow, and the second
// refuses.
std::optional<Value> try_exact_product(Call& call, const Value& x, const Value& weights,
                                       const std::vector<int>& summed_axes, const Product& product);
Value exact_product(Call& call, const Value& x, const Value& weights, const std::vector<int>& summed_axes,
                    const Product& product);

}  // namespace camber::onnx
