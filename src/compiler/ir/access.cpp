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
    if (term.atom->kind != Atom::Kind::Axis) depth = std::max(depth, 1 + depth_of(term.atom->inner));
  }
  return depth;
}

}  // namespace

Index dense_offset(const Shape& shape, int first) { return flatten(axes_of(shape, first), shape); }

double pace(const Index& index, int axis) {
  double fastest = 0;
  for (const Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if ((atom.axes >> axis & 1) == 0) continue;
    double step = std::abs(static_cast<double>(term.coefficient));
    if (!atom.inner.is_constant()) step *= pace(atom.inner, axis);
    if (atom.kind == Atom::Kind::Quotient) step /= static_cast<double>(atom.size);
    fastest = std::max(fastest, step);
  }
  return fastest;
}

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
    return std::tuple(std::popcount(read->axes), !source.is<Constant>(), element_count(source.shape), read->source);
  });
}

bool reads_in_order(const Graph& graph, const Expr& read, const Shape& domain) {
  return read->op == Op::Load && element_count(graph[read->source].shape) == element_count(domain) &&
         read->index == dense_offset(domain);
}

DType storage_type(const Node& node) { return node.is<Constant>() ? node.as<Constant>().data.dtype() : node.dtype; }

}  // namespace camber::ir
