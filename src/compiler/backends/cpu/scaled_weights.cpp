#include "compiler/backends/cpu/scaled_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;
using Form = Products::Form;

// The rounding error of int16 grows with the root of the depth, and would pass 1e-3 here.
constexpr int64_t kGreatestDepth = 8192;

// As in kernels/.
constexpr double kRowLength = 32'720;
constexpr double kLargestInParts = 32'639;
constexpr int kHalfExponent = 3;

// Of a column's largest weight over its typical one. Past this, the product that AMX leaves out would matter.
constexpr double kMostCrest = 12;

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

struct Column {
  double squares = 0;
  double largest = 0;
};

// One panel's weights, [depth, 16].
struct Panel {
  Panel(const Tensor& panels, int64_t depth, int64_t number) {
    const size_t bytes = byte_size(panels.dtype(), {depth, kPanelWidth});
    weights = Tensor(panels.dtype(), {depth, kPanelWidth}, panels.bytes().slice(number * bytes, bytes)).to_doubles();
    for (size_t offset = 0; const double weight : weights) {
      Column& column = columns[offset++ % kPanelWidth];
      column = {column.squares + weight * weight, std::max(column.largest, std::abs(weight))};
    }
  }

  std::vector<double> weights;
  std::array<Column, kPanelWidth> columns;
};

// What a stored weight of 1 stands for, and what a sum of 1 does for activations of size 1.
struct Scale {
  double step = 0;
  double unit = 0;
};

Scale scale_of(Form form, const Column& column, int64_t depth) {
  const double largest = std::max(column.largest, 0x1p-100);
  if (form == Form::Halves) {
    const double step = std::ldexp(1.0, std::ilogb(largest) - kHalfExponent);
    return {step, step};
  }
  if (form == Form::Matrices) return {largest / kLargestInParts, 256 * largest / (kLargestInParts * kLargestInParts)};
  // The length stays under 2^16. Rounding moves each element by at most a half, and so a column by at most this.
  const double allowance = std::sqrt(static_cast<double>(depth)) / 2 + 1;
  const double step = std::max(std::sqrt(column.squares) / (65535 - allowance), largest / 32767);
  return {step, step / kRowLength};
}

// Stores the weight of term `k` and of one lane, in a panel that starts at `to`.
void put_weight(Form form, int8_t* to, int64_t k, int64_t lane, double steps) {
  constexpr int64_t kRowBytes = kPanelWidth * sizeof(float);
  if (form == Form::Halves) {
    const Half half(steps);
    std::memcpy(to + k / 2 * kRowBytes + 2 * (lane / 8 * 16 + k % 2 * 8 + lane % 8), &half, sizeof half);
    return;
  }
  const auto whole = static_cast<int16_t>(std::lrint(steps));
  if (form == Form::Matrices) {
    int8_t* const high = to + (k / 64 * 32 + k % 16) * kRowBytes + 4 * lane + k % 64 / 16;
    high[0] = static_cast<int8_t>((whole + 128) >> 8);
    high[16 * kRowBytes] = static_cast<int8_t>(whole);
  } else {
    std::memcpy(to + k / 2 * kRowBytes + 2 * (2 * lane + k % 2), &whole, sizeof whole);
  }
}

double crest_of(const Graph& graph, const Node& node) {
  const Tensor panels = panels_of(graph, node);
  const int64_t depth = sizes_of(node).depth;
  double peaks = 0;
  double squares = 0;
  for (int64_t number = 0; number < panels.size() / (depth * kPanelWidth); ++number) {
    const Panel panel(panels, depth, number);
    for (const Column& column : panel.columns) {
      peaks += column.largest * column.largest;
      squares += column.squares;
    }
  }
  return std::sqrt(peaks * static_cast<double>(depth) / squares);
}

// The squared length of each channel's weights. Columns are scaled apart, so none may count for more than a typical
// one.
std::vector<double> squares_of_channels(const Tensor& panels, int64_t depth) {
  const auto for_each_square = [&](auto visit) {
    for (int64_t panel = 0, offset = 0, size = panels.size(); offset < size; ++panel) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t lane = 0; lane < kPanelWidth; ++lane, ++offset) {
          const double weight = panels.dtype() == DType::F16 ? static_cast<double>(panels.stored_at<Half>(offset))
                                                             : panels.stored_at<float>(offset);
          visit(k, panel * kPanelWidth + lane, weight * weight);
        }
      }
    }
  };
  std::vector<double> columns(panels.size() / depth);
  for_each_square([&](int64_t /*k*/, int64_t column, double square) { columns[column] += square; });
  std::vector<double> sorted = columns;
  std::ranges::sort(sorted);
  const auto zeros = std::min(std::ranges::count(sorted, 0), std::ssize(sorted) - 1);
  const double typical = sorted[(zeros + sorted.size()) / 2];
  for (double& column : columns) column = column > typical ? typical / column : 1;

  std::vector<double> terms(depth);
  for_each_square([&](int64_t k, int64_t column, double square) { terms[k] += square * columns[column]; });
  std::vector<double> channels(panels.shape().end()[-2]);
  for (int64_t k = 0; k < depth; ++k) channels[k % channels.size()] += terms[k];
  return channels;
}

// A row's rounding error is in proportion to its largest channels, even if their weights are so small that they count
// for no more than the others. So where the channels' weights differ much in length, each channel is scaled by the
// power of two that evens them out.
void balance_channels(Packer& packer, Node& node) {
  constexpr double kHarmlessSpread = 32;
  constexpr int kLongestShift = 30;
  const std::vector<double> squares = squares_of_channels(panels_of(packer.graph(), node), sizes_of(node).depth);
  const int64_t channels = std::ssize(squares);
  const auto [least, most] = std::ranges::minmax(squares);
  if (most <= least * kHarmlessSpread * kHarmlessSpread) return;
  std::vector<float> scales;
  for (const double own : squares)
    scales.push_back(std::ldexp(1.0F, std::max(std::ilogb(std::sqrt(own / most)), -kLongestShift)));
  const NodeId stored = packer.add(Tensor::of(DType::F32, {channels}, std::move(scales)));
  Expr& left = node.operands[0].value;
  Expr& right = node.operands[1].value;
  left = left * load(stored, DType::F32, Index::axis(node.is<MatMul>() ? 1 : 3, channels));
  right = right / load(stored, DType::F32, Index::axis(node.is<MatMul>() ? 0 : 1, channels));
}

}  // namespace

bool suits_scaling(const Products& products, const Graph& graph, const Node& node) {
  const auto& [domain, weights] = node.operands[1];
  if ((node.is<MatMul>() ? node.shape.size() != 2 : has_run_time_sizes(node)) || !domain.is_constant() ||
      loads_of(weights).empty() || !loads_only_constants(graph, weights))
    return false;
  const auto is_tame = [&](const Expr& read) { return can_be_scaled(graph[read->source].as<Constant>().data); };
  if (!std::ranges::all_of(loads_of(weights), is_tame)) return false;
  if (products.form == Form::Halves) return true;
  // With few rows the time goes into fetching the weights, and float16 ones are as small already.
  if (has_few_rows(node) && weights->op == Op::Load && storage_type(graph[weights->source]) == DType::F16) return false;
  return sizes_of(node).depth <= kGreatestDepth &&
         (products.form != Form::Matrices || (!has_few_rows(node) && crest_of(graph, node) <= kMostCrest));
}

double scaled_cost(const Products& products, double product_cost, const Site& site) {
  constexpr double kToScaleElement = 5;
  constexpr double kToMeasureRow = 500;
  constexpr double kToScaleResult = 2;
  const auto columns = static_cast<double>(typical_sizes_of(site.node).columns);
  const auto depth = static_cast<double>(typical_sizes_of(site.node).depth);
  if (site.node.is<Convolution>()) return product_cost * products.padding_of(site.node) + kToScaleResult / depth;
  return product_cost * products.padding_of(site.node) + kToScaleElement / columns + kToMeasureRow / (depth * columns) +
         kToScaleResult / depth;
}

void pack_scaled(const Products& products, Packer& packer, Node& node) {
  balance_channels(packer, node);
  const Tensor panels = panels_of(packer.graph(), node);
  const int64_t depth = sizes_of(node).depth;
  const int64_t channels = panels.shape().end()[-2];
  const int64_t padded = round_up(channels, products.terms);
  const int64_t count = panels.size() / (depth * kPanelWidth);
  const int64_t panel_bytes = depth / channels * padded * kPanelWidth * 2;
  std::vector<int8_t> bytes(count * (panel_bytes + kPanelWidth * sizeof(float)));
  for (int64_t number = 0; number < count; ++number) {
    const Panel panel(panels, depth, number);
    std::array<Scale, kPanelWidth> scales;
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
      scales[lane] = scale_of(products.form, panel.columns[lane], depth);
      const auto unit = static_cast<float>(scales[lane].unit);
      std::memcpy(&bytes[count * panel_bytes + (number * kPanelWidth + lane) * sizeof unit], &unit, sizeof unit);
    }
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t term = k / channels * padded + k % channels;
      for (int64_t lane = 0; lane < kPanelWidth; ++lane) {
        put_weight(products.form, &bytes[number * panel_bytes], term, lane,
                   panel.weights[k * kPanelWidth + lane] / scales[lane].step);
      }
    }
  }
  const Shape words = {std::ssize(bytes) / int64_t{sizeof(int32_t)}};
  packer.replace_weights(node, {DType::I32, words, SharedBytes::adopt(std::move(bytes))});
}

}  // namespace camber::codegen::cpu
