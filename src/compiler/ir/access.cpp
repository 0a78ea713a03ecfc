#include "compiler/ir/access.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

int depth_of(const Index& index) {
  int depth = 0;
  for (const Term& term : index.terms()) {
    depth = std::max(depth, (term.atom->is_irregular() ? 1 : 0) + depth_of(term.atom->inner));
  }
  return depth;
}

Interval range_within(const Atom& atom, std::span<const Interval> box) {
  if (std::countr_zero(atom.axes) >= std::ssize(box) || atom.kind == Atom::Kind::Lookup || atom.uses_sizes)
    return atom.range;
  if (atom.kind == Atom::Kind::Axis) return box[atom.axis];
  const auto [least, most] = ir::range_within(atom.inner, box);
  if (atom.kind == Atom::Kind::Clamp)
    return {std::clamp<int64_t>(least, 0, atom.size - 1), std::clamp<int64_t>(most, 0, atom.size - 1)};
  if (atom.kind == Atom::Kind::Quotient) return {least / atom.size, most / atom.size};
  return least / atom.size == most / atom.size ? Interval{least % atom.size, most % atom.size} : atom.range;
}

}  // namespace

bool has_adjacent_runs(const Index& index, const Sizes& domain, int64_t length) {
  if (domain.back().coefficient() % length != 0) return false;
  const auto at = [&](int64_t element) {
    Indices position = axes_of(domain);
    position.back() = Index::axis(static_cast<int>(domain.size()) - 1, domain.back() / length) * length + element;
    return substitute(index, position);
  };
  return at(length - 1) == at(0) + (length - 1);
}

Interval range_within(const Index& index, std::span<const Interval> box) {
  Interval range{index.constant(), index.constant()};
  for (const Term& term : index.terms()) {
    const auto [least, most] = range_within(*term.atom, box);
    range.min += term.coefficient * (term.coefficient > 0 ? least : most);
    range.max += term.coefficient * (term.coefficient > 0 ? most : least);
  }
  return range;
}

Index dense_offset(const Sizes& shape, int first) { return flatten(axes_of(shape, first), shape); }

double pace(const Index& index, int axis) {
  double fastest = 0;
  for (const Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if ((atom.axes >> axis & 1) == 0) continue;
    double step = std::abs(static_cast<double>(term.coefficient));
    if (!atom.inner.is_constant()) step *= pace(atom.inner, axis);
    if (atom.kind == Atom::Kind::Quotient) step /= static_cast<double>(atom.size.typical());
    if (atom.kind == Atom::Kind::Scaled) step *= static_cast<double>(atom.size.typical());
    fastest = std::max(fastest, step);
  }
  return fastest;
}

bool reads_planes(const Expr& read) { return pace(read->index, 2) < pace(read->index, 3); }

int index_depth(const Expr& expr) {
  int depth = 0;
  for (const Expr& part : parts_of(expr)) depth = std::max(depth, depth_of(part->index));
  return depth;
}

Expr principal_load(const Graph& graph, const Expr& expr) {
  const std::vector<Expr> loads = loads_of(expr);
  if (loads.empty()) return {};
  return *std::ranges::max_element(loads, {}, [&](const Expr& read) {
    const Node& source = graph[read->source];
    return std::tuple(std::popcount(read->axes), !source.is<Constant>(), source.shape.count().bound(), read->source);
  });
}

bool reads_in_order(const Graph& graph, const Expr& read, const Sizes& domain) {
  return read->op == Op::Load && graph[read->source].shape.count() == domain.count() &&
         read->index == dense_offset(domain);
}

bool is_foldable(const Node& node) { return node.is<Constant>() && !node.as<Constant>().is_packed; }

bool loads_only_constants(const Graph& graph, const Expr& expr) {
  return !expr->uses_sizes &&
         std::ranges::all_of(loads_of(expr), [&](const Expr& read) { return is_foldable(graph[read->source]); });
}

size_t bytes_at_most(const Node& node) { return byte_size(storage_type(node), node.shape.bounds()); }

DType storage_type(const Node& node) { return node.is<Constant>() ? node.as<Constant>().data.dtype() : node.dtype; }

}  // namespace camber::ir
