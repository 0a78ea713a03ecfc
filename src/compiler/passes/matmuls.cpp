#include "compiler/passes/matmuls.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

// Whether each window lies inside the input, and apart from the others.
bool has_separate_windows(const Node& node) {
  if (!node.is<Convolution>()) return false;
  const auto& convolution = node.as<Convolution>();
  for (const int axis : {0, 1}) {
    const int64_t taps = node.operands[1].domain[2 + axis];
    const Size last_corner = (node.shape[1 + axis] - 1) * convolution.strides[axis];
    if (convolution.padding[axis] > 0 || !is_at_most(last_corner + taps, node.operands[0].domain[1 + axis]) ||
        taps > convolution.strides[axis] || (taps > 1 && convolution.dilations[axis] > 1))
      return false;
  }
  return convolution.groups == 1;
}

// Gives a matmul for each image row, which merge_batch then joins. Its depth runs through a window's rows and columns,
// with the channels inside those, or for planes outside.
void convolution_to_matmul(Node& node, bool is_planar = false) {
  const auto strides = node.as<Convolution>().strides;
  Sizes window = node.operands[1].domain.from(1);
  if (!is_planar) std::ranges::rotate(window, window.begin() + 1);
  const auto term = [&](const Index& k) {
    Indices at = unflatten(k, window);
    if (!is_planar) std::ranges::rotate(at, at.begin() + 2);
    return at;
  };
  const Sizes left = {node.shape[0], node.shape[1], node.shape[2], window.count()};
  const Sizes right = {node.shape[0], node.shape[1], window.count(), node.shape[3]};
  const Indices a = axes_of(left);
  const Indices b = axes_of(right);
  const Indices read = term(a[3]);
  const Indices tap = term(b[2]);
  node.operands = {{left, substitute(node.operands[0].value,
                                     {a[0], a[1] * strides[0] + read[1], a[2] * strides[1] + read[2], read[0]})},
                   {right, substitute(node.operands[1].value, {b[3], tap[0], tap[1], tap[2]})}};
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
    if (has_separate_windows(node) && node.operands[1].domain.from(2).count() == 1) convolution_to_matmul(node);
    if (node.is<MatMul>()) merge_batch(node);
  }
}

void flatten_patches(Graph& graph, int64_t run) {
  for (Node& node : graph.nodes) {
    if (!has_separate_windows(node) || node.arithmetic.sums == DType::I32) continue;
    const Expr source = principal_load(graph, node.operands[0].value);
    const bool is_planar = source && reads_planes(source);
    if (node.operands[1].domain[is_planar ? 3 : 1] % run != 0) continue;
    convolution_to_matmul(node, is_planar);
    merge_batch(node);
  }
}

}  // namespace camber::passes
