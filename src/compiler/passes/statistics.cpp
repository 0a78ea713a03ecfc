#include "compiler/passes/statistics.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/fusion.h"
#include "compiler/passes/inlining.h"
#include "compiler/passes/tidy.h"

namespace camber::passes {
namespace {

using namespace ir;
using Kind = Reduce::Kind;

// What a sum would be if it were the second value of `kind`. The expressions are over its own axes.
struct Match {
  Kind kind = Kind::Moments;
  Expr term;
  Expr centre;  // the load of the first value
  Expr epilogue;
};

bool reduces_by(const Node& node, Kind kind) {
  return node.is<Reduce>() && node.as<Reduce>().kind == kind && node.dtype == DType::F32 &&
         node.operands[0].value->dtype == DType::F32;
}

Size term_count(const Node& node) { return node.operands[0].domain.from(std::ssize(node.shape)).count(); }

bool is_mean_of_sum(const Expr& value, const Size& count) {
  if (!count.is_constant()) return false;
  const Expr sum = accumulator(DType::F32);
  return value == sum / static_cast<double>(count) || value == sum * (1 / static_cast<double>(count));
}

Expr through_maps(const Graph& graph, Expr value) {
  while (value->op == Op::Load && graph[value->source].is<Map>())
    value = element_of(graph[value->source], value->index);
  return value;
}

Expr root_of_square(const Expr& value) {
  if (value->op == Op::Mul && value->arguments[0] == value->arguments[1]) return value->arguments[0];
  return value->op == Op::Pow && value->arguments[1] == literal(DType::F32, 2) ? value->arguments[0] : Expr();
}

// The variance as the mean of squares less the square of the mean, as JAX and some of TensorFlow spell it.
std::optional<Match> match_raw_moments(const Graph& graph, const Node& sum, const Expr& term) {
  constexpr NodeId kVariance = -1;
  const Size count = term_count(sum);
  Expr centre;
  const Expr marked = replace_operations(sum.result, [&](const Expr& operation) {
    if (centre || operation->op != Op::Sub || !is_mean_of_sum(operation->arguments[0], count)) return operation;
    centre = root_of_square(through_maps(graph, operation->arguments[1]));
    return centre ? load(kVariance, DType::F32, 0) : operation;
  });
  if (!centre || std::ranges::count(parts_of(marked), accumulator(DType::F32)) > 0) return std::nullopt;
  const Expr variance = accumulator(DType::F32) / static_cast<double>(count);
  return Match{Kind::Moments, term, centre,
               replace_reads(marked, [&](const Expr& read) { return read->source == kVariance ? variance : read; })};
}

std::optional<Match> match(const Graph& graph, const Node& sum) {
  const Expr term = through_maps(graph, sum.operands[0].value);
  const Expr inner = term->op == Op::Exp ? term->arguments[0] : root_of_square(term);
  if (!inner) return std::nullopt;
  if (term->op != Op::Exp) {
    if (std::optional<Match> raw = match_raw_moments(graph, sum, inner)) return raw;
  }
  const Expr deviation = through_maps(graph, inner);
  if (deviation->op != Op::Sub) return std::nullopt;
  return Match{term->op == Op::Exp ? Kind::Softmax : Kind::Moments, deviation->arguments[0], deviation->arguments[1],
               sum.result};
}

// A reduction's term over the axes that have several positions, numbered afresh, and the extents of those.
Operand without_unit_axes(const Sizes& domain, const Expr& term) {
  Sizes extents;
  Indices axes;
  for (const Size& extent : domain) {
    axes.push_back(Index::axis(static_cast<int>(extents.size()), extent));
    if (extent != 1) extents.push_back(extent);
  }
  return {extents, substitute(term, axes)};
}

bool is_first_value(const Graph& graph, const Node& sum, const Match& found) {
  if (!reads_in_order(graph, found.centre, sum.shape) || !loads_only_constants(graph, found.epilogue)) return false;
  const Node& first = graph[found.centre->source];
  const bool has_kind = found.kind == Kind::Moments
                            ? reduces_by(first, Kind::Sum) && is_mean_of_sum(first.result, term_count(sum))
                            : reduces_by(first, Kind::Max) && first.result->op == Op::Accumulator;
  if (!has_kind) return false;
  const Operand own = without_unit_axes(first.operands[0].domain, first.operands[0].value);
  const Operand wanted = without_unit_axes(sum.operands[0].domain, found.term);
  return own.domain == wanted.domain && own.value == wanted.value;
}

bool divides_by(const Expr& operation, NodeId id) {
  return operation->op == Op::Div && operation->arguments[1]->source == id;
}

bool is_only_divided_by(const Graph& graph, NodeId id, const std::vector<NodeId>& users) {
  return std::ranges::all_of(users, [&](NodeId user) {
    if (user == kCaller || !graph[user].is<Map>()) return false;
    const Expr rest = replace_operations(graph[user].result, [&](const Expr& operation) {
      return divides_by(operation, id) ? operation->arguments[0] : operation;
    });
    return std::ranges::none_of(loads_of(rest), [&](const Expr& read) { return read->source == id; });
  });
}

void merge_statistic(Graph& graph, NodeId id, Match found, const std::vector<NodeId>& users) {
  const Node sum = graph[id];
  // A root, and a sum of which one term is 1, are far from where a reciprocal would overflow.
  const bool is_tame = found.epilogue->op == (found.kind == Kind::Moments ? Op::Sqrt : Op::Accumulator);
  if (is_tame && is_only_divided_by(graph, id, users)) {
    found.epilogue = 1 / found.epilogue;
    for (const NodeId user : users) {
      graph[user].result = replace_operations(graph[user].result, [&](const Expr& operation) {
        return divides_by(operation, id) ? operation->arguments[0] * operation->arguments[1] : operation;
      });
    }
  }
  const Sizes reduced(sum.operands[0].domain.begin() + std::ssize(sum.shape), sum.operands[0].domain.end());
  const Value pairs = reduce(graph, found.kind, sum.shape, reduced, DType::F32, [&](Indices at, const Indices& inner) {
    at.insert(at.end(), inner.begin(), inner.end());
    return substitute(found.term, at);
  });
  Node& merged = graph[pairs.id];
  merged.result = select(in_range(axes_of(merged.shape).back(), 1), merged.result, found.epilogue);
  merged.origin = sum.origin;
  for (int64_t place = 0; const NodeId value : {found.centre->source, id}) {
    Node& view = graph[value];
    view.primitive = Map{};
    view.operands.clear();
    view.result = load(pairs.id, DType::F32, dense_offset(view.shape) * 2 + place++);
  }
}

}  // namespace

void merge_statistics(Graph& graph) {
  const std::vector<std::vector<NodeId>> users = users_of(graph);
  const NodeId count = graph.size();
  for (NodeId id = 0; id < count; ++id) {
    if (!reduces_by(graph[id], Kind::Sum) || term_count(graph[id]) == 1) continue;
    const std::optional<Match> found = match(graph, graph[id]);
    if (found && is_first_value(graph, graph[id], *found)) merge_statistic(graph, id, *found, users[id]);
  }
  if (graph.size() == count) return;
  for (Node& node : graph.nodes) node = with_views_inlined(graph, std::move(node));
  // The deviations or the powers have lost a user, and can join the one that is left.
  tidy(graph);
  fuse_elementwise(graph);
}

}  // namespace camber::passes
