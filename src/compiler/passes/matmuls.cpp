#include "compiler/passes/matmuls.h"

#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

bool is_pointwise(const Node& node) {
  if (!node.is<Convolution>()) return false;
  const auto& convolution = node.as<Convolution>();
  for (const int axis : {0, 1}) {
    const Size last_read = (node.shape[1 + axis] - 1) * convolution.strides[axis];
    const bool padded = convolution.padding[axis] > 0 || !is_at_most(last_read + 1, node.operands[0].domain[1 + axis]);
    if (padded || node.operands[1].domain[2 + axis] > 1) return false;
  }
  return convolution.groups == 1;
}

// Gives a matmul for each image row, which merge_batch then joins.
void convolution_to_matmul(Node& node) {
  const auto strides = node.as<Convolution>().strides;
  const Size depth = node.operands[0].domain[3];
  const Sizes left = {node.shape[0], node.shape[1], node.shape[2], depth};
  const Sizes right = {node.shape[0], node.shape[1], depth, node.shape[3]};
  const Indices a = axes_of(left);
  const Indices b = axes_of(right);
  node.operands = {{left, substitute(node.operands[0].value, {a[0], a[1] * strides[0], a[2] * strides[1], a[3]})},
                   {right, substitute(node.operands[1].value, {b[3], b[2], 0, 0})}};
  node.primitive = MatMul{};
}

// The same tensor as a matrix, its last axis giving the columns.
Operand as_matrix(const Sizes& domain, const Expr& value) {
  const Sizes leading(domain.begin(), domain.end() - 1);
  const Sizes matrix = {leading.count(), domain.back()};
  Indices position = unflatten(Index::axis(0, matrix[0]), leading);
  position.push_back(Index::axis(1, matrix[1]));
  return {matrix, substitute(value, position)};
}

void merge_batch(Node& node) {
  const size_t batch_rank = node.shape.size() - 2;
  Operand& right = node.operands[1];
  if ((right.value->axes & ((AxisSet{1} << batch_rank) - 1)) != 0) return;

  const Sizes matrix(right.domain.end() - 2, right.domain.end());
  Indices position(batch_rank);
  for (const Index& axis : axes_of(matrix)) position.push_back(axis);
  right = {matrix, substitute(right.value, position)};
  node.operands[0] = as_matrix(node.operands[0].domain, node.operands[0].value);
  const Operand result = as_matrix(node.shape, node.result);
  node.shape = result.domain;
  node.result = result.value;
}

}  // namespace

void flatten_matmuls(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (is_pointwise(node)) convolution_to_matmul(node);
    if (node.is<MatMul>()) merge_batch(node);
  }
}

}  // namespace camber::passes
