// Matmuls and convolutions, seen alike.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

inline bool is_contraction(const Node& node) { return node.is<MatMul>() || node.is<Convolution>(); }
inline bool is_grouped(const Node& node) { return node.is<Convolution>() && node.as<Convolution>().groups > 1; }

// Each output channel reads one input channel.
inline bool is_depthwise(const Node& node) { return is_grouped(node) && node.operands[1].domain[1] == 1; }

// Float32 holds every whole number up to this.
inline constexpr double kLargestExactSum = 1 << 24;

// Of a quantised layer's factors, which are 8-bit numbers less their zero points.
inline constexpr double kLargestFactor = 255;

inline bool is_byte(DType type) { return type == DType::U8 || type == DType::I8; }

// Whether a contraction's epilogue takes its sums as int32.
bool has_wide_sums(const Node& node);

// A convolution has a row for each pixel of each image.
template <class Number>
struct MatMulOf {
  Number batch = 1;
  Number rows = 1;
  Number columns = 1;
  Number depth = 1;
};
using MatMulSizes = MatMulOf<Size>;

MatMulSizes sizes_of(const Node& contraction);
MatMulOf<int64_t> typical_sizes_of(const Node& contraction);

// It then reads each weight about once, as a matrix-vector product does.
inline bool has_few_rows(const Node& contraction) { return sizes_of(contraction).rows.bound() <= 4; }

}  // namespace camber::ir
