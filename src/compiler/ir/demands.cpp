#include "compiler/ir/demands.h"

#include <algorithm>

#include "compiler/ir/graph.h"

namespace camber::ir {
namespace {

// It looks into sums alone: a size may well have to equal twice its own half.
Size unified(const Demands& demands, const Size& size) {
  return with_symbols(size, [&](const Size::Factor& symbol) {
    if (const auto found = demands.equals.find(symbol->fingerprint); found != demands.equals.end())
      return unified(demands, found->second);
    std::vector<Size> terms = symbol->arguments;
    if (symbol->kind == Symbol::Kind::Sum) {
      for (Size& term : terms) term = unified(demands, term);
    }
    return terms == symbol->arguments ? Size(1, {symbol}) : applied(symbol->kind, terms);
  });
}

bool spells_out(const Size& size, const Symbol& symbol) {
  return std::ranges::any_of(size.factors(), [&](const Size::Factor& factor) {
    return factor->fingerprint == symbol.fingerprint ||
           (factor->kind == Symbol::Kind::Sum &&
            std::ranges::any_of(factor->arguments, [&](const Size& term) { return spells_out(term, symbol); }));
  });
}

void record_equal(Demands& demands, Size a, Size b) {
  if (const Size common = common_factor(a, b); common.range().min > 0)
    std::tie(a, b) = std::pair(a / common, b / common);
  if (a.bound() < b.bound()) std::swap(a, b);
  for (const auto& [lone, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (lone.coefficient() != 1 || lone.factors().size() != 1 || other == 0 || spells_out(other, *lone.factors()[0]))
      continue;
    demands.equals.emplace(lone.factors()[0]->fingerprint, other);
    return;
  }
}

bool demand_zero(Graph& graph, const Size& violation, const Size& a, const Size& b, std::string_view what) {
  if (!violation.may_be(0)) return false;
  if (violation != 0) graph.demands.made.push_back({violation, std::string(what), {a, b}, can_rely_on(graph, a, b)});
  return true;
}

// 0 if they are equal, and otherwise 1.
Size differs(const Size& a, const Size& b) { return smaller(larger(a - b, b - a), 1); }

}  // namespace

bool is_free(const Graph& graph, const Size& size) {
  return std::ranges::all_of(size.factors(), [&](const Size::Factor& symbol) {
    return std::ranges::all_of(symbol->stored, [&](int number) { return graph[graph.sizes[number].node].is<Input>(); });
  });
}

bool can_rely_on(const Graph& graph, const Size& a, const Size& b) {
  return graph.open_loop == kNoLoop && is_free(graph, a) && is_free(graph, b);
}

bool are_equal(const Graph& graph, const Size& a, const Size& b) {
  return unified(graph.demands, a) == unified(graph.demands, b);
}

std::optional<Size> demand_equal(Graph& graph, const Size& a, const Size& b, std::string_view what) {
  if (a == b) return a;
  const Size left = unified(graph.demands, a);
  const Size right = unified(graph.demands, b);
  if (left == right) return left.is_constant() ? left : a;
  if (!demand_zero(graph, a - b, a, b, what)) return std::nullopt;
  if (!can_rely_on(graph, a, b)) return smaller(a, b);
  record_equal(graph.demands, left, right);
  return b.is_constant() || (!a.is_constant() && b.bound() < a.bound()) ? b : a;
}

std::optional<Sizes> demand_equal(Graph& graph, const Sizes& a, const Sizes& b) {
  if (a.size() != b.size()) return std::nullopt;
  Sizes agreed;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const std::optional<Size> size = demand_equal(graph, a[axis], b[axis]);
    if (!size) return std::nullopt;
    agreed.push_back(*size);
  }
  return agreed;
}

bool demand_at_most(Graph& graph, const Size& a, const Size& b, std::string_view what) {
  return is_at_most(a, b) || demand_zero(graph, larger(a - b, 0), a, b, what);
}

bool demand_unequal(Graph& graph, const Size& a, const Size& b, std::string_view what) {
  return !(a - b).may_be(0) || demand_zero(graph, 1 - differs(a, b), a, b, what);
}

Size at_least(Graph& graph, const Size& size, int64_t least, std::string_view noun) {
  const std::string what = formatted("{} must be at least {}", noun, least);
  if (!is_at_most(least, size) && !demand_zero(graph, larger(least - size, 0), size, size, what))
    reject("{}, not {}", what, size);
  return larger(size, least);
}

std::optional<Size> demand_broadcast(Graph& graph, const Size& a, const Size& b) {
  if (a == b || b == 1 || a == 1) return a == 1 ? b : a;
  if ((!a.may_be(1) && !b.may_be(1)) || are_equal(graph, a, b)) return demand_equal(graph, a, b);
  auto& covers = graph.demands.covers;
  if (covers[a.fingerprint()].contains(b.fingerprint())) return a;
  if (covers[b.fingerprint()].contains(a.fingerprint())) return b;

  const Size violation = smaller(differs(a, b), smaller(differs(a, 1), differs(b, 1)));
  if (!demand_zero(graph, violation, a, b, "two sizes must be equal, or one of them 1")) return std::nullopt;
  Size both = a.may_be(1) ? b : a;
  if (a.may_be(1) && b.may_be(1))
    both = smaller(larger(a, b), smaller(smaller(a, b), 1) * std::max(a.bound(), b.bound()));
  // Within a loop that may never run, the demand says nothing of other nodes.
  if (graph.open_loop != kNoLoop) return both;
  for (const Fingerprint& covered : {a.fingerprint(), b.fingerprint()}) {
    covers[both.fingerprint()].merge(std::set(covers[covered]));
    covers[both.fingerprint()].insert(covered);
  }
  return both;
}

void unify_sizes(Graph& graph) {
  if (graph.demands.equals.empty()) return;
  for (Node& node : graph.nodes) {
    if (node.result)
      node = replace_sizes(std::move(node), [&](const Size& size) { return unified(graph.demands, size); });
  }
}

}  // namespace camber::ir
