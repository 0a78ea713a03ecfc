#include "compiler/ir/attention.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

// Whether `value` is `weight`, or zero in just the rows that a test of the weight for NaN or of the maximum picks.
bool is_weight_or_hidden(const Expr& value, const Expr& weight, const Expr& top) {
  if (value == weight) return true;
  if (value->op != Op::Select || value->arguments[1] != literal(DType::F32, 0) || value->arguments[2] != weight)
    return false;
  const Expr& test = value->arguments[0];
  return test == apply(Op::Not, {apply(Op::Equal, {weight, weight})}) ||
         (loads_of(test) == std::vector{top} && test->axes == top->axes);
}

std::optional<Attention> attention_ending_at(const Graph& graph, const Node& last) {
  const auto& [domain, left] = last.operands[0];
  const std::vector<Expr> reads = loads_of(left);
  const auto pairs = std::ranges::find_if(
      reads, [&](const Expr& read) { return rows_under_softmax(graph, graph[read->source]).has_value(); });
  if (pairs == reads.end()) return std::nullopt;
  const Node& statistics = graph[(*pairs)->source];
  const Attention found{statistics.operands[0].value->source, (*pairs)->source};
  const Node& scores = graph[found.scores];
  if (!scores.is<MatMul>() || scores.arithmetic.sums != DType::F32 || scores.shape.count() != domain.count() ||
      !std::equal(domain.end() - 2, domain.end(), scores.shape.end() - 2) ||
      statistics.shape.count() * domain.back() != 2 * domain.count()) {
    return std::nullopt;
  }
  const Expr sum = accumulator(DType::F32);
  const Index row = dense_offset({domain.begin(), domain.end() - 1});
  const Expr top = load(found.statistics, DType::F32, row * 2);
  const Expr weight = apply(Op::Exp, {load(found.scores, DType::F32, dense_offset(domain)) - top}) *
                      load(found.statistics, DType::F32, row * 2 + 1);
  if (statistics.result != select(in_range(axes_of(statistics.shape).back(), 1), sum, 1 / sum) ||
      !is_weight_or_hidden(left, weight, top))
    return std::nullopt;

  std::vector<Expr> others = loads_of(last.operands[1].value);
  std::ranges::copy(loads_of(last.result), std::back_inserter(others));
  const auto is_inner = [&](const Expr& read) {
    return read->source == found.scores || read->source == found.statistics;
  };
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  const bool is_private =
      users[found.scores].size() == 2 && users[found.statistics].size() == 1 && std::ranges::none_of(others, is_inner);
  return is_private ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<NodeId> rows_under_softmax(const Graph& graph, const Node& node) {
  if (!node.is<Reduce>() || node.as<Reduce>().kind != Reduce::Kind::Softmax) return std::nullopt;
  auto [domain, term] = node.operands[0];
  domain[node.shape.size() - 1] = 1;
  return reads_in_order(graph, term, domain) ? std::optional(term->source) : std::nullopt;
}

std::optional<Attention> large_attention_ending_at(const Graph& graph, const Node& last) {
  constexpr int64_t kFewestScores = 1 << 16;
  constexpr int64_t kWidestHead = 160;
  constexpr size_t kMostSources = 32;
  if (!last.is<MatMul>() || has_run_time_sizes(last)) return std::nullopt;
  const MatMulSizes sizes = sizes_of(last);
  if (sizes.rows < 16 || sizes.depth < 16 || sizes.columns > kWidestHead ||
      sizes.batch * sizes.rows * sizes.depth < kFewestScores)
    return std::nullopt;
  const std::optional<Attention> found = attention_ending_at(graph, last);
  if (!found || has_run_time_sizes(graph[found->scores]) || sizes_of(graph[found->scores]).depth > kWidestHead)
    return std::nullopt;
  return sources_of(graph, last).size() + sources_of(graph, graph[found->scores]).size() <= kMostSources ? found
                                                                                                         : std::nullopt;
}

}  // namespace camber::ir
