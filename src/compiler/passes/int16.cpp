#include "compiler/passes/int16.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/packing.h"

namespace camber::passes {
namespace {

using namespace ir;

// Below these, scaling the rows costs what the narrower products save.
constexpr int64_t kFewestColumns = 48;
constexpr int64_t kLeastDepth = 32;
// The rounding error grows with the root of the depth, and would pass 1e-3 here.
constexpr int64_t kGreatestDepth = 8192;

// Rounding moves each element by at most a half, and so a vector by at most this.
double rounding_allowance(int64_t depth) { return std::sqrt(static_cast<double>(depth)) / 2 + 1; }

bool is_worthwhile(const Graph& graph, const Node& node) {
  const Node& panels = graph[node.operands[1].value->source];
  const int64_t depth = node.operands[0].domain.back();
  if (!panels.is<Constant>() || node.shape.size() != 2) return false;
  // With few rows the time goes into fetching the weights, and float16 ones are as small already.
  if (node.shape[0] < 4 && storage_type(panels) == DType::F16) return false;
  return node.shape[1] >= kFewestColumns && depth >= kLeastDepth && depth <= kGreatestDepth;
}

struct Quantised {
  Tensor pairs;
  Tensor steps;
};

// From [panel, K, 16]. Weights that are not finite have no int16 form.
std::optional<Quantised> quantised(const Tensor& panels) {
  const int64_t depth = panels.shape()[1];
  const Shape shape = {panels.shape()[0], divide_up(depth, 2), kPanelWidth};
  const size_t panel_bytes = panels.bytes().size() / shape[0];
  std::vector<int16_t> pairs(2 * element_count(shape));
  std::vector<float> steps;
  for (int64_t panel = 0; panel < shape[0]; ++panel) {
    const std::vector<double> weights =
        Tensor(panels.dtype(), {depth, kPanelWidth}, panels.bytes().slice(panel * panel_bytes, panel_bytes))
            .to_doubles();
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      double squares = 0;
      double largest = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double weight = weights[k * kPanelWidth + lane];
        squares += weight * weight;
        largest = std::max(largest, std::abs(weight));
      }
      if (!std::isfinite(squares)) return std::nullopt;
      const double step =
          std::max({std::sqrt(squares) / (65535 - rounding_allowance(depth)), largest / 32767, 0x1p-126});
      steps.push_back(static_cast<float>(step));
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t pair = (panel * shape[1] + k / 2) * kPanelWidth + lane;
        pairs[2 * pair + k % 2] = static_cast<int16_t>(std::lrint(weights[k * kPanelWidth + lane] / step));
      }
    }
  }
  return Quantised{Tensor::of(DType::I32, shape, std::move(pairs)),
                   Tensor::of(DType::F32, {shape[0] * kPanelWidth}, std::move(steps))};
}

}  // namespace

float int16_row_length(int64_t depth) { return static_cast<float>(32767 - rounding_allowance(depth)); }

void use_int16(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!node.is<MatMul>() || node.sums_exactly || !is_worthwhile(graph, node)) continue;
    const std::optional<Quantised> weights = quantised(graph[node.operands[1].value->source].as<Constant>().data);
    if (!weights) continue;
    replace_weights(graph, node, weights->pairs, WeightForm::Int16);
    const NodeId steps = graph.add({.primitive = Constant{weights->steps}, .shape = weights->steps.shape()});
    const Expr step = load(steps, DType::F32, Index::axis(1, node.shape[1]));
    node.result =
        replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Accumulator ? read * step : read; });
  }
}

}  // namespace camber::passes
