#include "compiler/passes/materialise.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "compiler/ir/access.h"
#include "compiler/ir/attention.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/quantised.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

Expr materialised(Graph& graph, const Sizes& domain, const Expr& value, const std::string& origin) {
  const NodeId id =
      graph.add({.primitive = Map{}, .dtype = value->dtype, .shape = domain, .result = value, .origin = origin});
  return load(id, value->dtype, dense_offset(domain));
}

// In about the time of an addition.
int cost_of(const Expr& value) {
  int cost = 0;
  for (const Expr& part : parts_of(value)) {
    const bool is_slow =
        (part->op >= Op::Sqrt && part->op <= Op::Expm1) || (part->op >= Op::Div && part->op <= Op::Pow);
    if (part->op == Op::Cast || part->op > Op::Select) cost += is_slow ? 8 : 1;
  }
  return cost;
}

bool is_strided(const Operand& operand) {
  const int last = static_cast<int>(operand.domain.size()) - 1;
  return operand.domain.back().typical() >= 8 && std::ranges::any_of(loads_of(operand.value), [&](const Expr& read) {
           return pace(read->index, last) > 1 && !has_adjacent_runs(read->index, operand.domain, 8);
         });
}

// `order` has the operand's axes, slowest first.
Expr materialised_in_order(Graph& graph, const Operand& operand, const std::vector<int>& order,
                           const std::string& origin) {
  Sizes shape;
  Indices in_operand(order.size());
  Indices in_stored;
  for (const int axis : order) {
    in_operand[axis] = Index::axis(static_cast<int>(shape.size()), operand.domain[axis]);
    in_stored.push_back(Index::axis(axis, operand.domain[axis]));
    shape.push_back(operand.domain[axis]);
  }
  return substitute(materialised(graph, shape, substitute(operand.value, in_operand), origin), in_stored);
}

// Attention reads each query once, and a key's depth together. The values take no launch of their own beside the keys,
// and may then be narrower than the tensor that they are a part of.
void materialise_keys_and_values(Graph& graph, Node& scores, Node& last) {
  Operand& keys = scores.operands[1];
  // In their source's order, so that they can share a launch with their normalisation.
  std::vector<int> order(keys.domain.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-2], order.back());
  if (const Expr source = principal_load(graph, keys.value)) {
    std::ranges::sort(order.begin(), order.end() - 1, {},
                      [&](int axis) { return std::pair(-pace(source->index, axis), axis); });
  }
  keys.value = materialised_in_order(graph, keys, order, scores.origin);
  Operand& values = last.operands[1];
  values.value = materialised(graph, values.domain, values.value, last.origin);
}

// Rebuilds an expression from its leaves up, and stores each argument that would bring too many sources together.
class SourceLimiter {
 public:
  SourceLimiter(Graph& graph, Sizes domain, std::string origin)
      : graph_(graph), domain_(std::move(domain)), origin_(std::move(origin)) {}

  Expr operator()(const Expr& expr) {
    if (expr->arguments.empty() || sources_in(expr) <= kEach) return expr;
    if (const auto found = done_.find(expr->fingerprint); found != done_.end()) return found->second;
    std::vector<Expr> arguments;
    for (const Expr& argument : expr->arguments) {
      const Expr limited = (*this)(argument);
      const bool is_stored = sources_in(limited) > kEach && !uses_accumulator(limited);
      arguments.push_back(is_stored ? materialised(graph_, domain_, limited, origin_) : limited);
    }
    return done_[expr->fingerprint] = with_arguments(expr, std::move(arguments));
  }

 private:
  // For three operands and a result, of three arguments each.
  static constexpr size_t kEach = (kMaxKernelTensors - 1) / 12;

  static size_t sources_in(const Expr& expr) {
    std::set<NodeId> sources;
    for (const Expr& read : loads_of(expr)) sources.insert(read->source);
    return sources.size();
  }

  static bool uses_accumulator(const Expr& expr) {
    return std::ranges::any_of(parts_of(expr), [](const Expr& part) { return part->op == Op::Accumulator; });
  }

  Graph& graph_;
  Sizes domain_;
  std::string origin_;
  std::map<Fingerprint, Expr> done_;
};

}  // namespace

void materialise_operands(Graph& graph) {
  constexpr int kCheap = 2;
  std::map<NodeId, NodeId> attention_of_scores;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (const std::optional<Attention> attention = large_attention_ending_at(graph, graph[id]))
      attention_of_scores[attention->scores] = id;
  }
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!is_contraction(node) || has_few_rows(node)) continue;
    if (attention_of_scores.contains(id)) {
      if (cost_of(node.operands[1].value) > kCheap)
        materialise_keys_and_values(graph, node, graph[attention_of_scores[id]]);
      continue;
    }
    for (Operand& operand : std::span(node.operands).subspan(large_attention_ending_at(graph, node) ? 1 : 0)) {
      const bool is_left = &operand == &node.operands.front();
      // A quantised layer's operand stays bytes.
      const auto shifted = node.arithmetic == kInt16Arithmetic ? as_shifted_bytes(operand.value) : std::nullopt;
      const Expr& stored = shifted ? shifted->bytes : operand.value;
      if (cost_of(stored) <= kCheap && !(is_left && is_strided(operand))) continue;
      operand.value = materialised(graph, operand.domain, stored, node.origin);
      if (shifted) operand.value = cast(operand.value, DType::F32) - shifted->zero;
    }
  }
}

void split_in_place_epilogues(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!(node.is<Suppress>() || node.is<Filter>()) || node.result->op == Op::Accumulator) continue;
    Node plain = node;
    plain.dtype = node.is<Filter>() ? DType::I64 : node.operands[0].value->dtype;
    plain.result = accumulator(plain.dtype);
    const Expr stored = load(graph.add(plain), plain.dtype, dense_offset(node.shape));
    node.result = replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Load ? read : stored; });
    node.primitive = Map{};
    node.operands.clear();
  }
}

void limit_sources(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (sources_of(graph, node).size() < kMaxKernelTensors) continue;
    for (Operand& operand : node.operands)
      operand.value = SourceLimiter(graph, operand.domain, node.origin)(operand.value);
    node.result = SourceLimiter(graph, node.shape, node.origin)(node.result);
    if (sources_of(graph, node).size() >= kMaxKernelTensors) {
      reject("{} reads more than the {} tensors that a GPU kernel can", in_quotes(node.origin), kMaxKernelTensors - 1);
    }
  }
}

}  // namespace camber::passes
