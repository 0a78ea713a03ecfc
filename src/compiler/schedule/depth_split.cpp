#include "compiler/schedule/depth_split.h"

#include <numeric>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/loop_form.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Over [part, batch, row, column].
Node batch_of_parts(const Node& whole, int64_t parts) {
  constexpr int64_t kLongestRun = 16;
  const LoopForm form = loop_form_of(whole);
  const MatMulSizes sizes = sizes_of(whole);
  const int64_t depth = sizes.depth / parts;
  const Sizes left = {parts, sizes.batch, sizes.rows, depth};
  const Sizes right = {parts, sizes.batch, depth, sizes.columns};
  const auto factor = [&](size_t side, const Indices& at) {
    const auto leading = form.shape.end() - (whole.is<MatMul>() ? 2 : std::ssize(form.shape));
    Indices position = unflatten(at[1], {form.shape.begin(), leading});
    for (const Index& digit : unflatten(side == 0 ? at[2] : 0, {leading, form.shape.end() - 1}))
      position.push_back(digit);
    position.push_back(side == 0 ? 0 : at[3]);
    // Runs of terms that are adjacent stay plainly so.
    const int64_t run = std::gcd<int64_t>(form.depth.back(), kLongestRun);
    Sizes runs = form.depth;
    runs.back() = runs.back() / run;
    const Index term = at[0] * depth + at[side == 0 ? 3 : 2];
    Indices digits = unflatten(term / run, runs);
    digits.back() = digits.back() * run + term % run;
    return substitute(form.factors[side], form.at(position, digits));
  };
  return {.primitive = MatMul{},
          .shape = {parts, sizes.batch, sizes.rows, sizes.columns},
          .operands = {{left, factor(0, axes_of(left))}, {right, factor(1, axes_of(right))}},
          .result = accumulator(DType::F32),
          .origin = whole.origin,
          .arithmetic = whole.arithmetic};
}

Node sum_of_parts(const Node& whole, NodeId batch, int64_t parts) {
  Expr sum = load(batch, DType::F32, dense_offset(whole.shape));
  for (int64_t part = 1; part < parts; ++part)
    sum = sum + load(batch, DType::F32, dense_offset(whole.shape) + Index(whole.shape.count() * part));
  const auto with_sum = [&](const Expr& read) { return read->op == Op::Accumulator ? sum : read; };
  return {.primitive = Map{},
          .dtype = whole.dtype,
          .shape = whole.shape,
          .result = replace_reads(whole.result, with_sum),
          .origin = whole.origin};
}

}  // namespace

std::vector<NodeId> split_depths(Graph& graph, const std::map<NodeId, int64_t>& parts) {
  std::vector<NodeId> first_ids;
  std::vector<NodeId> last_ids;
  for (NodeId id = 0, next = 0; id < graph.size(); ++id) {
    first_ids.push_back(next);
    next += parts.contains(id) ? 2 : 1;
    last_ids.push_back(next - 1);
  }
  for (NodeId id = 0; Node & old : std::exchange(graph.nodes, {})) {
    Node node = replace_loads(std::move(old),
                              [&](const Expr& read) { return load(last_ids[read->source], read->dtype, read->index); });
    if (const auto split = parts.find(id++); split != parts.end())
      node = sum_of_parts(node, graph.add(batch_of_parts(node, split->second)), split->second);
    graph.add(std::move(node));
  }
  for (Port& port : graph.inputs) port.node = last_ids[port.node];
  for (Port& port : graph.outputs) port.node = last_ids[port.node];
  for (StoredSize& size : graph.sizes) size.node = size.node < 0 ? size.node : last_ids[size.node];
  return first_ids;
}

}  // namespace camber::codegen
