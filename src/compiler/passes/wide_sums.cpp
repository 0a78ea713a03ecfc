#include "compiler/passes/wide_sums.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/tidy.h"

namespace camber::passes {
namespace {

using namespace ir;

// The most that a sum can reach when no factor on the other side exceeds 1.
double largest_gain(const Graph& graph, const Node& node, size_t side) {
  const auto& [domain, value] = node.operands[side];
  if (!domain.is_constant() || !loads_only_constants(graph, value))
    return kLargestFactor * static_cast<double>(sizes_of(node).depth.bound());
  Node sums{.primitive = Reduce{}, .result = accumulator(DType::F32)};
  Operand terms = {domain, apply(Op::Abs, {value})};
  if (node.is<MatMul>() && side == 1) {
    std::iter_swap(terms.domain.end() - 1, terms.domain.end() - 2);
    Indices position = axes_of(terms.domain);
    std::iter_swap(position.end() - 1, position.end() - 2);
    terms.value = substitute(terms.value, position);
  }
  sums.shape = terms.domain.between(0, node.is<MatMul>() ? -1 : 1);
  sums.operands = {terms};
  return std::ranges::max(evaluate_constant(graph, sums).to_doubles());
}

void split(Graph& graph, Node& node) {
  // The importer has bounded the gain of the model's own right operand, which a layout may since have moved.
  const double right_gain = largest_gain(graph, node, 1);
  const double gain = node.is<MatMul>() ? std::min(right_gain, largest_gain(graph, node, 0)) : right_gain;
  const size_t side = gain < right_gain ? 1 : 0;
  double base = 16;
  while (base >= 2 && gain * base > kLargestExactSum) base /= 2;
  ensure(base >= 2, "no sum overflows int32");

  const auto above = [&](double unit) { return apply(Op::Floor, {node.operands[side].value * (1 / unit)}); };
  Expr total;
  for (int number = 0; std::pow(base, number) <= kLargestFactor; ++number) {
    const double place = std::pow(base, number);
    Node digit = node;
    digit.operands[side].value =
        place * base > kLargestFactor ? above(place) : above(place) - above(place * base) * base;
    digit.dtype = DType::F32;
    digit.result = accumulator(DType::F32);
    const Expr term = cast(load(graph.add(digit), DType::F32, dense_offset(node.shape)), DType::I32) * place;
    total = total ? total + term : term;
  }
  node.result = replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Load ? read : total; });
  node.primitive = Map{};
  node.operands.clear();
  node.arithmetic = kFloat32Arithmetic;
}

}  // namespace

void split_wide_sums(Graph& graph, const std::function<bool(const Node&)>& is_served) {
  const NodeId count = graph.size();
  for (NodeId id = 0; id < count; ++id) {
    if (has_wide_sums(graph[id]) && !is_served(graph[id])) split(graph, graph[id]);
  }
  if (graph.size() > count) tidy(graph);
}

}  // namespace camber::passes
