#include "compiler/backends/cpu/small_winograd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/backends/cpu/winograd_weights.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// Of an input and a gain. A result that gives that input no weight is off by up to about 1e-6 of this.
constexpr double kLargestProduct = 512;

// The weights for which the kernel's own sums neither overflow nor are flushed to zero.
constexpr double kWeightRange = 0x1p40;

// Of panels [1, panel, 3, 3, C, 16].
struct Survey {
  explicit Survey(const Tensor& panels) {
    constexpr double kEvenTaps = 16;
    const int64_t tap_size = panels.shape()[4] * kPanelWidth;
    std::vector<std::array<double, 9>> filters(panels.shape()[1] * kPanelWidth);
    for (int64_t offset = 0; const double weight : panels.to_doubles()) {
      gain = std::isnan(weight) ? INFINITY : std::max(gain, std::abs(weight));
      zeros += weight == 0 ? 1 : 0;
      filters[offset / tap_size / 9 * kPanelWidth + offset % kPanelWidth][offset / tap_size % 9] += std::abs(weight);
      ++offset;
    }
    // With even taps, a pixel that is large in every channel makes large terms in every result that it reaches.
    for (const std::array<double, 9>& taps : filters) {
      const auto [weakest, strongest] = std::ranges::minmax(taps);
      if (weakest * kEvenTaps < strongest) gain = std::max(gain, strongest);
    }
  }

  double gain = 0;  // the most by which a sum can take up an input that its result does not
  int64_t zeros = 0;
};

}  // namespace

bool suits_small_winograd(const Graph& graph, const Node& convolution) {
  // Whole numbers must keep their bits, and so should what filters that are mostly zero only pick or shift.
  if (convolution.arithmetic.sums == DType::I32 || !has_winograd_window(graph, convolution) ||
      convolution.operands[1].domain[1] < kPanelWidth / 2)
    return false;
  const Tensor panels = panels_of(graph, convolution);
  const Survey weights(panels);
  return weights.gain < kWeightRange && weights.gain > 1 / kWeightRange && 2 * weights.zeros < panels.size();
}

double small_winograd_cost(const Site& site) {
  constexpr double kTransformCost = 70;  // in multiply-adds, for each patch and channel, in or out
  constexpr double kWeightsCost = 7;     // in patches
  constexpr double kMargin = 1.1;        // for what the model leaves out, such as fusion
  const Shape shape = site.node.shape.typical();
  const auto inputs = static_cast<double>(int64_t{site.node.operands[1].domain[1]});
  const auto outputs = static_cast<double>(round_up(shape[3], site.target.lanes));
  const auto patches = static_cast<double>(divide_up(shape[1], 2) * divide_up(shape[2], 2));
  const double own = 16 * inputs * outputs * (patches + kWeightsCost) + kTransformCost * patches * (inputs + outputs);
  return kMargin * own / (9 * inputs * outputs * static_cast<double>(shape[1] * shape[2]));
}

// The plain panels, but as a format of its own, which keeps the node out of fusion groups.
void pack_for_small_winograd(Packer& packer, Node& convolution) { pack_in_panels(packer, convolution); }

// A power of two, so that layers of one shape mostly share a kernel.
double largest_tame_input(const Tensor& weights) {
  return std::ldexp(1.0, std::ilogb(kLargestProduct / Survey(weights).gain));
}

}  // namespace camber::codegen::cpu
