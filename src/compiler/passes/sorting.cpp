#include "compiler/passes/sorting.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/ir/access.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

constexpr int64_t kShortRun = 256;

// Adds the nodes that stand for one of the model's, and works out at once those that depend on constants alone.
class Adder {
 public:
  Adder(Graph& graph, std::string origin) : graph_(graph), origin_(std::move(origin)) {}

  Value map(const Sizes& shape, const Expr& element) const {
    return add({.primitive = Map{}, .dtype = element->dtype, .shape = shape, .result = element});
  }

  Value sort(Operand keys, const Size& count, bool descending, const Index& first = 0) const {
    Sizes shape = keys.domain;
    shape.back() = count;
    return add({Sort{descending}, DType::I64, shape, {std::move(keys)}, accumulator(DType::I64) + position(first)});
  }

 private:
  Value add(Node node) const {
    const auto is_known = [&](NodeId source) { return is_foldable(graph_[source]); };
    if (!has_run_time_sizes(node) && std::ranges::all_of(sources_of(graph_, node), is_known)) {
      node = {.primitive = Constant{evaluate_constant(graph_, node)}, .dtype = node.dtype, .shape = node.shape};
    }
    node.origin = origin_;
    return {&graph_, graph_.add(std::move(node))};
  }

  Graph& graph_;
  std::string origin_;
};

Expr either(const Expr& a, const Expr& b) { return apply(Op::Or, {a, b}); }
Expr negated(const Expr& a) { return apply(Op::Not, {a}); }

// Runs are [row, run, place], and hold positions in their row. Those past its end have a key that comes last.
class MergeSort {
 public:
  MergeSort(Graph& graph, const Node& node)
      : adder_(graph, node.origin),
        is_descending_(node.as<Sort>().descending),
        rows_(node.shape.between(0, -1).count()),
        length_(node.operands[0].domain.back()),
        wanted_(node.shape.back()),
        keys_(adder_.map(node.operands[0].domain, node.operands[0].value)) {}

  // Each row's one run.
  Value sorted() const {
    const Sizes domain = {rows_, divide_up(length_, kShortRun), kShortRun};
    const Indices at = axes_of(domain);
    const Index place = at[1] * kShortRun + at[2];
    const Expr key = select(in_range(place, length_), stored_key(at[0], clamp(place, length_)), last_key());
    Value runs = adder_.sort({domain, key}, smaller(kShortRun, wanted_), is_descending_, at[1] * kShortRun);
    for (int64_t covered = 2 * kShortRun; covered / 2 < length_.bound(); covered *= 2) {
      const bool is_last = covered >= length_.bound();
      const Sizes shape = {rows_, is_last ? Size(1) : divide_up(length_, covered),
                           is_last ? wanted_ : smaller(covered, wanted_)};
      runs = adder_.map(shape, merged(runs, axes_of(shape)));
    }
    return runs;
  }

 private:
  Expr last_key() const {
    if (is_float(keys_.dtype()) && !is_descending_)
      return literal(keys_.dtype(), std::numeric_limits<double>::quiet_NaN());
    return literal(keys_.dtype(), (is_descending_ ? -1 : 1) * std::numeric_limits<double>::infinity());
  }

  Expr stored_key(const Index& row, const Index& place) const {
    return load(keys_.id, keys_.dtype(), row * length_ + place);
  }

  Expr key_of(const Index& row, const Expr& place) const {
    return select(place < position(length_), stored_key(row, lookup(place, length_)), last_key());
  }

  // Of equals, the earlier run's comes first.
  Expr comes_first(const Index& row, const Expr& earlier, const Expr& later) const {
    const Expr high = key_of(row, is_descending_ ? later : earlier);
    const Expr low = key_of(row, is_descending_ ? earlier : later);
    const auto is_number = [](const Expr& key) { return apply(Op::Equal, {key, key}); };
    return negated(is_float(low->dtype) ? either(low < high, both(negated(is_number(high)), is_number(low)))
                                        : low < high);
  }

  // A binary search finds how many of the places before this one are filled from the earlier run.
  Expr merged(const Value& runs, const Indices& at) const {
    const Size& count = runs.shape()[1];
    const Size& held = runs.shape()[2];
    const auto element = [&](int64_t which, const Expr& place) {
      const Index run = at[1] * 2 + which;
      const Expr found = runs.at({at[0], clamp(run, count), lookup(place, held)});
      return select(in_range(run, count), found, position(length_));
    };
    const Expr before = position(at[2]);
    // Whether the earlier run has an element `own`, which beats the later run's element `other`.
    const auto wins = [&](const Expr& own, const Expr& other) {
      const Expr is_first = comes_first(at[0], element(0, own), element(1, other));
      return both(own < position(held), either(position(held) <= other, is_first));
    };
    Expr taken = literal(DType::I64, 0);
    for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(held.bound())); step > 0; step /= 2) {
      const Expr more = taken + integer_literal(DType::I64, step);
      taken = select(both(more <= before, wins(more - 1, before - more)), more, taken);
    }
    return select(wins(taken, before - taken), element(0, taken), element(1, before - taken));
  }

  Adder adder_;
  bool is_descending_;
  Size rows_;
  Size length_;
  Size wanted_;
  Value keys_;
};

}  // namespace

void sort_scatters(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    if (!graph[id].is<Scatter>()) continue;
    const Adder adder(graph, graph[id].origin);
    Operand& offsets = graph[id].operands[1];
    Operand& updates = graph[id].operands[2];
    const Sizes row = {offsets.domain.count()};
    const Indices at = axes_of(row);
    const Value unsorted = adder.map(row, substitute(offsets.value, unflatten(at[0], offsets.domain)));
    const Index source = lookup(adder.sort({row, unsorted.at(at)}, row[0], false).at(at), row[0]);
    offsets = {row, adder.map(row, unsorted.at({source})).at(at)};
    updates = {row, substitute(updates.value, unflatten(source, updates.domain))};
  }
}

void merge_long_sorts(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    Node& node = graph[id];
    if (!node.is<Sort>() || node.operands[0].domain.back().bound() <= 2 * kShortRun) continue;
    const Expr sorted = load(MergeSort(graph, node).sorted().id, DType::I64, dense_offset(node.shape));
    node.result = replace_reads(node.result, [&](const Expr& read) { return read->op == Op::Load ? read : sorted; });
    node.primitive = Map{};
    node.operands.clear();
  }
}

}  // namespace camber::passes
