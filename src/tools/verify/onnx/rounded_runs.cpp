#include "tools/verify/onnx/rounded_runs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/loops.h"

namespace camber {
namespace {

using namespace ir;

constexpr double kRounding = 0x1p-24;

// The kernels' functions, such as tanh, are a few roundings off.
constexpr double kOperationError = 8 * kRounding;

// As a share of the sum of the terms' magnitudes.
double sum_error(int64_t terms) { return kRounding * (2 + std::sqrt(static_cast<double>(terms)) / 8); }

double in_float32(double value) {
  const auto narrow = static_cast<float>(value);
  return std::abs(narrow) < std::numeric_limits<float>::min() ? std::copysign(0.0, value) : narrow;
}

// Most of a quantised model's tensors are such, and need no copy. With no branch, the loop is vectorised.
bool is_all_float32(const Tensor& doubles) {
  const int64_t size = doubles.size();
  uint64_t changed_bits = 0;
  for (int64_t index = 0; index < size; ++index) {
    const auto value = doubles.stored_at<double>(index);
    changed_bits |= std::bit_cast<uint64_t>(value) ^ std::bit_cast<uint64_t>(in_float32(value));
  }
  return changed_bits == 0;
}

// None unless the node sums float32 values.
int64_t terms_of(const Node& node) {
  if (node.operands.empty() || node.operands[0].value->dtype != DType::F32) return 0;
  if (is_contraction(node)) return sizes_of(node).depth.bound();
  if (node.is<Scan>() && node.as<Scan>().kind == Reduce::Kind::Sum) return node.shape.back().bound();
  if (!node.is<Reduce>() || node.as<Reduce>().kind != Reduce::Kind::Sum) return 0;
  return element_count(node.operands[0].domain) / element_count(node.shape);
}

// What float32 computes exactly stays exact, so that copies, counts and integer sums excuse nothing.
class RoundingEvaluator {
 public:
  RoundingEvaluator(const std::vector<bool>& varies, size_t run)
      : varies_(varies), pair_(run / 2), direction_(run % 2 == 0 ? 1 : -1) {}

  Tensor operator()(NodeId id, const Node& node, const ValueOf& value_of, DType stored_as) {
    ++evaluations_;
    const bool can_round = varies_[id] && element_count(node.shape) > 0 && !has_wide_sums(node);
    const int64_t terms = can_round ? terms_of(node) : 0;
    Tensor result =
        terms > 1 ? with_rounded_sums(node, terms, value_of, stored_as) : evaluate(node, value_of, stored_as);
    if (node.dtype != DType::F32 || is_all_float32(result)) return result;
    // The compiler works constants out in double precision.
    const double error = varies_[id] ? kOperationError : 0;
    std::vector<double> values = result.to_doubles();
    for (size_t index = 0; double& value : values) {
      if (in_float32(value) != value) value = in_float32(value * (1 + error * share_at(index)));
      ++index;
    }
    return Tensor::of(DType::F64, result.shape(), std::move(values));
  }

 private:
  // From a half to one, of either sign.
  double share_at(size_t index) const {
    uint64_t bits = (evaluations_ << 36) + (pair_ << 32) + index;
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15;
    return direction_ * (bits >> 63 == 0 ? 1 : -1) * (0.5 + static_cast<double>(bits >> 40 & 0xffff) * 0x1p-17);
  }

  Tensor with_rounded_sums(const Node& node, int64_t terms, const ValueOf& value_of, DType stored_as) const {
    Node bare = node;
    bare.dtype = DType::F32;
    bare.result = accumulator(DType::F32);
    std::vector<double> sums = evaluate(bare, value_of, DType::F64).to_doubles();
    for (Operand& operand : bare.operands) operand.value = apply(Op::Abs, {operand.value});
    const std::vector<double> magnitudes = evaluate(bare, value_of, DType::F64).to_doubles();
    for (size_t index = 0; index < sums.size(); ++index) {
      const bool is_exact =
          in_float32(sums[index]) == sums[index] && in_float32(magnitudes[index]) == magnitudes[index];
      if (!is_exact && std::isfinite(sums[index]))
        sums[index] += sum_error(terms) * magnitudes[index] * share_at(index);
    }

    constexpr NodeId kSums = -1;
    const Tensor rounded = Tensor::of(DType::F64, node.shape, std::move(sums));
    const Expr sum = load(kSums, DType::F32, flatten(axes_of(node.shape), node.shape));
    const Expr epilogue =
        replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Load ? read : sum; });
    return evaluate(
        {.primitive = Map{}, .dtype = node.dtype, .shape = node.shape, .result = epilogue},
        [&](NodeId id) -> const Tensor& { return id == kSums ? rounded : value_of(id); }, stored_as);
  }

  const std::vector<bool>& varies_;
  uint64_t pair_;
  double direction_;
  uint64_t evaluations_ = 0;
};

bool rounds(const Node& node) {
  return node.result &&
         std::ranges::any_of(parts_of(node.result), [](const Expr& part) { return part->op == Op::Round; });
}

// A short map that has nothing to round, whatever float32 values it reads.
bool is_exact_map(const Node& node) {
  constexpr size_t kMostParts = 4;
  if (!node.is<Map>()) return false;
  const std::vector<Expr> parts = parts_of(node.result);
  return parts.size() <= kMostParts && std::ranges::all_of(parts, [](const Expr& part) {
           return part->op == Op::Load || part->op == Op::Cast || part->op == Op::Round;
         });
}

// Most of a quantised model's nodes are such maps, and storing them takes longer than computing them. A user takes one
// over only where it reads each element at its own position, so that no index goes through the compiler's algebra,
// whose faults these runs would then excuse.
void inline_exact_maps(Graph& graph) {
  const auto inline_into = [&](Expr& expr, const Sizes& domain) {
    expr = replace_reads(expr, [&](const Expr& read) {
      if (read->op != Op::Load) return read;
      const Node& source = graph[read->source];
      return source.shape == domain && read->index == dense_offset(domain) && is_exact_map(source) ? source.result
                                                                                                   : read;
    });
  };
  for (const NodeId id : execution_of(graph).order) {
    Node& node = graph[id];
    for (Operand& operand : node.operands) inline_into(operand.value, operand.domain);
    if (node.result) inline_into(node.result, node.shape);
  }
}

}  // namespace

RoundedRuns::RoundedRuns(const Model& model) : model_(model), varies_(model.graph.size()) {
  Graph& graph = model_.graph;
  for (const NodeId id : execution_of(graph).order) {
    const Node& node = graph[id];
    varies_[id] = node.is<Input>() || belongs_to_loop(node) ||
                  std::ranges::any_of(sources_of(graph, node), [&](NodeId source) -> bool { return varies_[source]; });
    is_quantised_ = is_quantised_ || (varies_[id] && rounds(node));
  }
  // A loop's variable may change between a map and its user.
  if (is_quantised_ && graph.loops.empty()) inline_exact_maps(graph);
}

InterpretedModel RoundedRuns::start(size_t run) const {
  return InterpretedModel(model_, RoundingEvaluator(varies_, run));
}

std::vector<Tensor> RoundedRuns::outputs_of(size_t run) {
  while (runs_.size() <= run) runs_.push_back({start(runs_.size())});
  auto& [model, steps_taken] = runs_[run];
  std::vector<Tensor> outputs;
  while (steps_taken < steps_.size()) outputs = model.step(steps_[steps_taken++]);
  return outputs;
}

}  // namespace camber
