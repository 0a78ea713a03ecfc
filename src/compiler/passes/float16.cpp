#include "compiler/passes/float16.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/staging.h"

namespace camber::passes {
namespace {

using namespace ir;

constexpr int64_t kMaxShallowDepth = 64;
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

// Such a layer has little to gain, and in the small detectors that are made of them, rounding costs up to 1e-2.
bool is_shallow_float32(const Graph& graph, const Node& node) {
  const auto is_float32 = [&](const Expr& read) {
    return graph[read->source].is<Constant>() && storage_type(graph[read->source]) == DType::F32;
  };
  return depth_of(node) <= kMaxShallowDepth && std::ranges::any_of(loads_of(node.operands[1].value), is_float32);
}

bool can_round_operands(const Graph& graph, const Node& node, int64_t least_terms) {
  if ((!node.is<MatMul>() && !node.is<Convolution>()) || node.sums_exactly) return false;
  if (is_shallow_float32(graph, node)) return false;
  return element_count(node.shape) >= least_terms / depth_of(node) && fits_float16(graph, node.operands[0].value) &&
         fits_float16(graph, node.operands[1].value);
}

bool suits_tensor_cores(const Graph& graph, const Node& node) {
  if (!node.is<MatMul>() && !(node.is<Convolution>() && node.as<Convolution>().groups == 1)) return false;
  return rows_of(node) > kFewRows && node.shape.back() >= 8 && depth_of(node) >= 16 &&
         depth_of(node) <= kMaxTensorCoreDepth && can_round_operands(graph, node, 1 << 20);
}

// Whether the value is always an element of some source, or a literal, and no element decides which.
bool only_picks(const Expr& value) {
  return std::ranges::all_of(parts_of(value), [](const Expr& part) {
    return part->op == Op::Load || part->op == Op::Select || part->op == Op::InRange || part->op == Op::Literal;
  });
}

Tensor narrowed(const Tensor& weights) {
  std::vector<Half> halves(weights.size());
  for (int64_t offset = 0; offset < std::ssize(halves); ++offset)
    halves[offset] = Half(weights.stored_at<float>(offset));
  return Tensor::of(DType::F16, weights.shape(), std::move(halves));
}

void narrow_operands(Graph& graph, const std::function<bool(const Node&)>& rounds_operands) {
  std::vector<bool> is_needed_whole(graph.size());
  const auto need_whole = [&](const Expr& expr) {
    for (const Expr& read : loads_of(expr)) is_needed_whole[read->source] = true;
  };
  for (const Port& port : graph.outputs) is_needed_whole[port.node] = true;
  for (const Node& node : graph.nodes) {
    if (node.result) need_whole(node.result);
    const bool rounds = rounds_operands(node);
    for (const Operand& operand : node.operands) {
      if (!rounds || !only_picks(operand.value)) need_whole(operand.value);
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    // A scatter reads back what it has stored.
    if (is_needed_whole[id] || storage_type(node) != DType::F32 || node.is<Input>() || node.is<Scatter>()) continue;
    if (node.is<Constant>()) {
      node.primitive = Constant{narrowed(node.as<Constant>().data)};
    } else {
      node.dtype = DType::F16;
    }
  }
}

}  // namespace

void use_tensor_cores(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (suits_tensor_cores(graph, node)) node.operands[1].form = WeightForm::Float16;
  }
}

void narrow_tensor_core_operands(Graph& graph) {
  narrow_operands(graph, [](const Node& node) {
    return node.operands.size() == 2 && node.operands[1].form == WeightForm::Float16;
  });
}

void narrow_product_operands(Graph& graph) {
  narrow_operands(graph, [&](const Node& node) { return can_round_operands(graph, node, 1 << 16); });
}

}  // namespace camber::passes
