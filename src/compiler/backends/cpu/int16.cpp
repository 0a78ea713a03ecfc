#include "compiler/backends/cpu/int16.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// The rounding error grows with the root of the depth, and would pass 1e-3 here.
constexpr int64_t kGreatestDepth = 8192;
constexpr double kRowLength = 32'720;  // as in kernels/pairs.h

// Weights must be finite, and not all so small that their steps would be denormal.
bool can_be_scaled(const Tensor& weights) {
  if (weights.dtype() == DType::F16) {
    for (int64_t offset = 0, size = weights.size(); offset < size; ++offset) {
      if ((weights.stored_at<uint16_t>(offset) & 0x7c00) == 0x7c00) return false;
    }
  }
  if (weights.dtype() != DType::F32) return true;
  float largest = 0;
  for (int64_t offset = 0, size = weights.size(); offset < size; ++offset) {
    const float weight = std::abs(weights.stored_at<float>(offset));
    if (!std::isfinite(weight)) return false;
    largest = std::max(largest, weight);
  }
  return largest > 0x1p-60;
}

// The step that scales one column of a panel to its length.
double step_of(const std::vector<double>& panel, int64_t lane) {
  const int64_t depth = std::ssize(panel) / kPanelWidth;
  double squares = 0;
  double largest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const double weight = panel[k * kPanelWidth + lane];
    squares += weight * weight;
    largest = std::max(largest, std::abs(weight));
  }
  // Rounding moves each element by at most a half, and so a column by at most this.
  const double allowance = std::sqrt(static_cast<double>(depth)) / 2 + 1;
  return std::max({std::sqrt(squares) / (65535 - allowance), largest / 32767, 0x1p-126});
}

// A row's rounding error is in proportion to its largest channels, even if their weights are so small that they count
// for no more than the others. So where the channels' weights differ much in length, each channel is scaled by the
// power of two that evens them out.
void balance_channels(Packer& packer, Node& matmul) {
  constexpr double kHarmlessSpread = 32;
  constexpr int kLongestShift = 30;
  const Tensor panels = panels_of(packer.graph(), matmul);
  const int64_t depth = panels.shape()[1];
  std::vector<double> squares(depth);
  for (int64_t offset = 0, size = panels.size(); offset < size; ++offset) {
    const double weight = panels.dtype() == DType::F16 ? static_cast<double>(panels.stored_at<Half>(offset))
                                                       : panels.stored_at<float>(offset);
    squares[offset / kPanelWidth % depth] += weight * weight;
  }
  const auto [least, most] = std::ranges::minmax(squares);
  if (most <= least * kHarmlessSpread * kHarmlessSpread) return;
  std::vector<float> scales;
  for (const double own : squares)
    scales.push_back(std::ldexp(1.0F, std::max(std::ilogb(std::sqrt(own / most)), -kLongestShift)));
  const NodeId stored = packer.add(Tensor::of(DType::F32, {depth}, std::move(scales)));
  Expr& left = matmul.operands[0].value;
  Expr& right = matmul.operands[1].value;
  left = left * load(stored, DType::F32, Index::axis(1, depth));
  right = right / load(stored, DType::F32, Index::axis(0, depth));
}

}  // namespace

bool suits_int16(const Graph& graph, const Node& matmul) {
  const Expr& weights = matmul.operands[1].value;
  if (matmul.shape.size() != 2 || !matmul.operands[1].domain.is_constant() || loads_of(weights).empty() ||
      !loads_only_constants(graph, weights))
    return false;
  // With few rows the time goes into fetching the weights, and float16 ones are as small already.
  if (matmul.shape[0].bound() < 4 && weights->op == Op::Load && storage_type(graph[weights->source]) == DType::F16)
    return false;
  const auto is_tame = [&](const Expr& read) { return can_be_scaled(graph[read->source].as<Constant>().data); };
  return sizes_of(matmul).depth <= kGreatestDepth && std::ranges::all_of(loads_of(weights), is_tame);
}

// The times are those of AVX2 without VNNI, which gains least.
double int16_cost(const Site& site) {
  constexpr double kProduct = 0.8;
  constexpr double kToScaleElement = 5;
  constexpr double kToMeasureRow = 500;
  constexpr double kToScaleResult = 2;
  const auto columns = static_cast<double>(typical_sizes_of(site.node).columns);
  const auto depth = static_cast<double>(typical_sizes_of(site.node).depth);
  return kProduct + kToScaleElement / columns + kToMeasureRow / (depth * columns) + kToScaleResult / depth;
}

void pack_in_pairs(Packer& packer, Node& matmul) {
  balance_channels(packer, matmul);
  const Tensor panels = panels_of(packer.graph(), matmul);  // [panel, K, 16]
  const int64_t depth = panels.shape()[1];
  const Shape shape = {panels.shape()[0], divide_up(depth, 2), kPanelWidth};
  const size_t panel_bytes = panels.bytes().size() / shape[0];
  const Shape words = {element_count(shape) + shape[0] * kPanelWidth};
  std::vector<int16_t> pairs(2 * words[0]);
  for (int64_t panel = 0; panel < shape[0]; ++panel) {
    const std::vector<double> weights =
        Tensor(panels.dtype(), {depth, kPanelWidth}, panels.bytes().slice(panel * panel_bytes, panel_bytes))
            .to_doubles();
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      const double step = step_of(weights, lane);
      const auto unit = static_cast<float>(step / kRowLength);
      std::memcpy(&pairs[2 * (element_count(shape) + panel * kPanelWidth + lane)], &unit, sizeof unit);
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t pair = (panel * shape[1] + k / 2) * kPanelWidth + lane;
        pairs[2 * pair + k % 2] = static_cast<int16_t>(std::lrint(weights[k * kPanelWidth + lane] / step));
      }
    }
  }
  packer.replace_weights(matmul, Tensor::of(DType::I32, words, std::move(pairs)));
}

}  // namespace camber::codegen::cpu
