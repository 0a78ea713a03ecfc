// Matmuls and convolutions, seen alike.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::ir {

inline bool is_contraction(const Node& node) { return node.is<MatMul>() || node.is<Convolution>(); }
inline bool is_grouped(const Node& node) { return node.is<Convolution>() && node.as<Convolution>().groups > 1; }

// Each output channel reads one input channel.
inline bool is_depthwise(const Node& node) { return is_grouped(node) && node.operands[1].domain[1] == 1; }

// A convolution has a row for each pixel of each image.
struct MatMulSizes {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;

  // It then reads each weight about once, as a matrix-vector product does.
  bool has_few_rows() const { return rows <= 4; }
};

MatMulSizes sizes_of(const Node& contraction);

}  // namespace camber::ir
