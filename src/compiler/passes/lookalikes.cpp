#include "compiler/passes/lookalikes.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/ir/rewrite.h"

namespace camber::passes {
namespace {

using namespace ir;

// Fewer compile in under a second, and keep their starts as immediates.
constexpr size_t kFewestLookalikes = 64;

struct Lookalike {
  NodeId id = -1;
  std::vector<int64_t> starts;  // of its loads, in the order in which replace_loads() meets them
};

// Equal for nodes that differ only in their sources and starts.
Fingerprint outline_of(const Graph& graph, Lookalike& lookalike) {
  Fingerprint fingerprint;
  const Node outline = replace_loads(graph[lookalike.id], [&](const Expr& read) {
    lookalike.starts.push_back(read->index.constant());
    const Node& source = graph[read->source];
    fingerprint = fingerprint.with(source.is<Constant>() ? -1 : source.shape.count().bound());
    return load(static_cast<NodeId>(lookalike.starts.size()), read->dtype, read->index - read->index.constant());
  });
  fingerprint = fingerprint.with(outline.result->fingerprint).with(static_cast<int64_t>(outline.primitive.index()));
  for (const int64_t extent : outline.shape) fingerprint = fingerprint.with(extent);
  for (const Operand& operand : outline.operands) {
    fingerprint = fingerprint.with(operand.value->fingerprint);
    for (const int64_t extent : operand.domain) fingerprint = fingerprint.with(extent);
  }
  return fingerprint;
}

// Every start of one load is `least` plus a multiple of `step`, so a kernel still knows how it is aligned.
struct Lattice {
  int64_t least = 0;
  int64_t step = 0;  // none if they are all the same
  int64_t points = 1;
};

Lattice lattice_of(const std::vector<Lookalike>& crowd, size_t read) {
  const auto start = [&](const Lookalike& lookalike) { return lookalike.starts[read]; };
  const auto [lowest, highest] = std::ranges::minmax_element(crowd, {}, start);
  Lattice lattice{start(*lowest)};
  for (const Lookalike& lookalike : crowd) lattice.step = std::gcd(lattice.step, start(lookalike) - lattice.least);
  if (lattice.step > 0) lattice.points += (start(*highest) - lattice.least) / lattice.step;
  return lattice;
}

void unify(Graph& graph, const std::vector<Lookalike>& crowd) {
  std::vector<Lattice> lattices;
  for (size_t read = 0; read < crowd.front().starts.size(); ++read) lattices.push_back(lattice_of(crowd, read));
  if (std::ranges::count(lattices, 0, &Lattice::step) == std::ssize(lattices)) return;
  for (const Lookalike& lookalike : crowd) {
    const NodeId table = graph.size();
    std::vector<int64_t> points;
    graph[lookalike.id] = replace_loads(graph[lookalike.id], [&](const Expr& read) {
      const size_t number = points.size();
      const Expr point = load(table, DType::I64, static_cast<int64_t>(number));
      const auto [least, step, count] = lattices.at(number);
      const int64_t start = lookalike.starts.at(number);
      points.push_back(step == 0 ? 0 : (start - least) / step);
      if (step == 0 || graph[read->source].is<Constant>()) return read;
      return load(read->source, read->dtype, read->index - start + least + lookup(point, count) * step);
    });
    const Tensor data = Tensor::of(DType::I64, {std::ssize(points)}, points);
    graph.add({.primitive = Constant{data}, .dtype = DType::I64, .shape = data.shape()});
  }
}

}  // namespace

void unify_lookalikes(Graph& graph) {
  std::map<Fingerprint, std::vector<Lookalike>> crowds;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].result || belongs_to_loop(graph[id]) || has_run_time_sizes(graph[id])) continue;
    Lookalike lookalike{id};
    const Fingerprint outline = outline_of(graph, lookalike);
    crowds[outline].push_back(std::move(lookalike));
  }
  for (const auto& [outline, crowd] : crowds) {
    if (crowd.size() >= kFewestLookalikes) unify(graph, crowd);
  }
}

}  // namespace camber::passes
