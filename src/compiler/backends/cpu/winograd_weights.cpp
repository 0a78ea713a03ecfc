#include "compiler/backends/cpu/winograd_weights.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// In multiply-adds, as measured on x86.
constexpr double kTransformCost = 350;  // for each patch and channel, in or out
constexpr double kColdByteCost = 4;

// Row j evaluates a filter at point j, divided by the product of that point's distances to the others.
std::array<std::array<double, 3>, 6> filter_transform() {
  constexpr std::array<double, 5> kPoints = {0, kWinogradA, -kWinogradA, kWinogradB, -kWinogradB};
  std::array<std::array<double, 3>, 6> rows = {};
  for (size_t j = 0; j < kPoints.size(); ++j) {
    double distances = 1;
    for (const double other : kPoints) distances *= other == kPoints[j] ? 1 : kPoints[j] - other;
    rows[j] = {1 / distances, kPoints[j] / distances, kPoints[j] * kPoints[j] / distances};
  }
  rows[5] = {0, 0, 1};
  return rows;
}

// From [1, panel, 3, 3, C, 16].
Tensor transformed(const Tensor& panels) {
  const auto rows = filter_transform();
  const std::vector<double> filters = panels.to_doubles();
  const int64_t panel_count = panels.shape()[1];
  const int64_t tap_size = panels.shape()[4] * kPanelWidth;
  std::vector<float> result;
  result.reserve(36 * panel_count * tap_size);
  for (int position = 0; position < 36; ++position) {
    for (int64_t panel = 0; panel < panel_count; ++panel) {
      for (int64_t i = 0; i < tap_size; ++i) {
        double sum = 0;
        for (int tap = 0; tap < 9; ++tap) {
          sum += rows[position / 6][tap / 3] * rows[position % 6][tap % 3] * filters[(panel * 9 + tap) * tap_size + i];
        }
        result.push_back(static_cast<float>(sum));
      }
    }
  }
  return Tensor::of(DType::F32, {36, panel_count, panels.shape()[4], kPanelWidth}, std::move(result));
}

double modelled_cost(const Site& site, double product_cost, double weight_bytes) {
  const Shape shape = site.node.shape;
  const Shape weights = site.node.operands[1].domain;
  const auto padded = [](int64_t channels) { return static_cast<double>(round_up(channels, kPanelWidth)); };
  const double pairs = static_cast<double>(weights[1]) * padded(weights[0]);
  const auto patches = static_cast<double>(divide_up(shape[1], 4) * divide_up(shape[2], 4));
  const double direct = 9 * pairs * static_cast<double>(shape[1] * shape[2]);
  const double products = 36 * pairs * (patches * product_cost + weight_bytes * kColdByteCost);
  return (products + patches * kTransformCost * (padded(weights[0]) + padded(weights[1]))) / direct;
}

}  // namespace

bool has_winograd_window(const Graph& graph, const Node& convolution) {
  const auto& [strides, dilations, padding, groups] = convolution.as<Convolution>();
  const auto& [shape, weights] = convolution.operands[1];
  constexpr std::array<int64_t, 2> kOnes = {1, 1};
  return strides == kOnes && dilations == kOnes && shape[2] == 3 && shape[3] == 3 &&
         loads_only_constants(graph, weights);
}

bool suits_winograd(const Graph& graph, const Node& convolution) {
  return has_winograd_window(graph, convolution) && !has_run_time_sizes(convolution);
}

// The margins are for what the model leaves out.
double winograd_cost(const Site& site) { return 1.25 * modelled_cost(site, 1, sizeof(float)); }
double integer_winograd_cost(const Site& site) { return 1.1 * modelled_cost(site, 0.8, sizeof(int16_t)); }

void pack_for_winograd(Packer& packer, Node& convolution) {
  packer.replace_weights(convolution, transformed(panels_of(packer.graph(), convolution)));
}

}  // namespace camber::codegen::cpu
