#include "compiler/backends/gpu/float16.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kMaxShallowDepth = 64;
constexpr int64_t kMaxShallowWeights = 8192;
constexpr int64_t kMaxTensorCoreDepth = 1 << 17;  // past which their sums could drift by 1e-3
constexpr double kLargest = 65504;
constexpr double kLeastTypical = 1e-4;  // much below this, float16 is denormal and loses bits

bool fits_float16(const Tensor& weights) {
  if (weights.dtype() != DType::F32) return true;
  double squares = 0;
  for (int64_t offset = 0, size = weights.size(); offset < size; ++offset) {
    const double weight = weights.stored_at<float>(offset);
    if (std::abs(weight) > kLargest) return false;
    squares += weight * weight;
  }
  return std::sqrt(squares / static_cast<double>(weights.size())) >= kLeastTypical;
}

// As far as can be told before run time.
bool fits_float16(const Graph& graph, const Expr& operand) {
  return std::ranges::all_of(parts_of(operand), [&](const Expr& part) {
    if (part->op == Op::Literal && is_float(part->dtype)) {
      const double size = std::abs(std::get<double>(part->literal));
      return size == 0 || (size >= kLeastTypical && size <= kLargest);
    }
    if (part->op != Op::Load || !graph[part->source].is<Constant>()) return true;
    return fits_float16(graph[part->source].as<Constant>().data);
  });
}

// Such a narrow layer has little to gain, and in the small detectors that are made of them, rounding costs up to 1e-2.
bool is_shallow_float32(const Graph& graph, const Node& node) {
  const auto is_float32 = [&](const Expr& read) {
    return graph[read->source].is<Constant>() && storage_type(graph[read->source]) == DType::F32;
  };
  const auto sizes = typical_sizes_of(node);
  return sizes.depth <= kMaxShallowDepth && sizes.depth * sizes.columns <= kMaxShallowWeights &&
         std::ranges::any_of(loads_of(node.operands[1].value), is_float32);
}

bool can_round_operands(const Graph& graph, const Node& node, int64_t least_terms) {
  return !is_shallow_float32(graph, node) &&
         node.shape.count().typical() >= least_terms / typical_sizes_of(node).depth &&
         fits_float16(graph, node.operands[0].value) && fits_float16(graph, node.operands[1].value);
}

}  // namespace

bool suits_float16(const Graph& graph, const Node& node) { return can_round_operands(graph, node, 1 << 16); }

bool suits_mma(const Graph& graph, const Node& node) {
  const auto sizes = typical_sizes_of(node);
  return !has_few_rows(node) && sizes.columns >= 8 && sizes.depth >= 16 &&
         sizes_of(node).depth.bound() <= kMaxTensorCoreDepth && can_round_operands(graph, node, 1 << 20);
}

}  // namespace camber::codegen::gpu
