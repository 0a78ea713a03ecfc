#include "compiler/passes/int16.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/ir/access.h"
#include "compiler/passes/packing.h"

namespace camber::passes {
namespace {

using namespace ir;

// Below these, scaling the rows costs what the narrower products save.
constexpr int64_t kFewestColumns = 48;
constexpr int64_t kLeastDepth = 32;
// Whole numbers are only narrowed, which costs less.
constexpr int64_t kFewestWholeColumns = 32;
constexpr int64_t kLeastWholeDepth = 16;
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
  if (node.sums_exactly) return node.shape[1] >= kFewestWholeColumns && depth >= kLeastWholeDepth;
  return node.shape[1] >= kFewestColumns && depth >= kLeastDepth && depth <= kGreatestDepth;
}

// The step that scales one column of a panel to its length. Weights that are not finite, or so small that the step
// would soon be denormal, have none.
std::optional<double> step_of(const std::vector<double>& panel, int64_t lane) {
  const int64_t depth = std::ssize(panel) / kPanelWidth;
  double squares = 0;
  double largest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const double weight = panel[k * kPanelWidth + lane];
    squares += weight * weight;
    largest = std::max(largest, std::abs(weight));
  }
  if (!std::isfinite(squares) || (largest > 0 && largest < 0x1p-80)) return std::nullopt;
  return std::max({std::sqrt(squares) / (65535 - rounding_allowance(depth)), largest / 32767, 0x1p-126});
}

std::optional<Tensor> quantised(const Graph& graph, const Node& product) {
  const Tensor& panels = graph[product.operands[1].value->source].as<Constant>().data;  // [panel, K, 16]
  const int64_t depth = panels.shape()[1];
  const Shape shape = {panels.shape()[0], divide_up(depth, 2), kPanelWidth};
  const size_t panel_bytes = panels.bytes().size() / shape[0];
  std::vector<int16_t> pairs(2 * (element_count(shape) + (product.sums_exactly ? 0 : shape[0] * kPanelWidth)));
  std::vector<float> units;
  for (int64_t panel = 0; panel < shape[0]; ++panel) {
    const std::vector<double> weights =
        Tensor(panels.dtype(), {depth, kPanelWidth}, panels.bytes().slice(panel * panel_bytes, panel_bytes))
            .to_doubles();
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      const std::optional<double> step = product.sums_exactly ? 1 : step_of(weights, lane);
      if (!step) return std::nullopt;
      units.push_back(static_cast<float>(*step / int16_row_length(depth)));
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t pair = (panel * shape[1] + k / 2) * kPanelWidth + lane;
        pairs[2 * pair + k % 2] = static_cast<int16_t>(std::lrint(weights[k * kPanelWidth + lane] / *step));
      }
    }
  }
  if (!product.sums_exactly) std::memcpy(&pairs[2 * element_count(shape)], units.data(), units.size() * sizeof(float));
  const Shape words = {std::ssize(pairs) / 2};
  return Tensor::of(DType::I32, words, std::move(pairs));
}

// Frees each product's old panels as soon as nothing reads them, so that a large model is never held in both forms.
void convert_products(Graph& graph, bool whole) {
  std::vector<int> readers(graph.size());
  for (const Node& node : graph.nodes) {
    for (const NodeId source : sources_of(node)) ++readers[source];
  }
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!node.is<MatMul>() || node.sums_exactly != whole || !is_worthwhile(graph, node)) continue;
    const std::optional<Tensor> weights = quantised(graph, node);
    if (!weights) continue;
    const NodeId panels = node.operands[1].value->source;
    replace_weights(graph, node, *weights, WeightForm::Int16);
    if (--readers[panels] == 0) graph[panels].primitive = Constant{};
  }
}

}  // namespace

float int16_row_length(int64_t depth) { return static_cast<float>(32767 - rounding_allowance(depth)); }

void use_int16(Graph& graph) { convert_products(graph, false); }

void use_whole_int16(Graph& graph) { convert_products(graph, true); }

}  // namespace camber::passes
