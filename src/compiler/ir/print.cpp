#include "compiler/ir/print.h"

#include <algorithm>
#include <map>

#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

std::string to_string(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Axis: return formatted("i{}", atom.axis);
    case Atom::Kind::Quotient: return formatted("div({}, {})", ir::to_string(atom.inner), atom.size);
    case Atom::Kind::Remainder: return formatted("mod({}, {})", ir::to_string(atom.inner), atom.size);
    case Atom::Kind::Clamp: return formatted("clamp({}, {})", ir::to_string(atom.inner), atom.size);
    default: return formatted("lookup({}, {})", ir::to_string(Expr(atom.value)), atom.size);
  }
}

std::string describe(const Expr& expr, const std::map<Fingerprint, std::string>& spelled) {
  const std::string arguments =
      joined(expr->arguments, ", ", [&](const Expr& argument) { return spelled.at(argument->fingerprint); });
  switch (expr->op) {
    case Op::Literal: return std::visit([](auto value) { return formatted("{}", value); }, expr->literal);
    case Op::Position: return formatted("position({})", ir::to_string(expr->index));
    case Op::InRange: return formatted("in_range({}, {})", ir::to_string(expr->index), expr->extent);
    case Op::Load: return formatted("%{}[{}]", expr->source, ir::to_string(expr->index));
    case Op::Accumulator: return "acc";
    case Op::Cast: return formatted("{}({})", name_of(expr->dtype), arguments);
    default: return formatted("{}({})", name_of(expr->op), arguments);
  }
}

struct DescribePrimitive {
  std::string operator()(const Input& /*input*/) const { return "input"; }
  std::string operator()(const Constant& constant) const {
    return formatted("constant stored as {}", name_of(constant.data.dtype()));
  }
  std::string operator()(const Map& /*map*/) const { return "map"; }
  std::string operator()(const Reduce& reduce) const {
    if (has_two_values(reduce.kind)) return reduce.kind == Reduce::Kind::Moments ? "reduce moments" : "reduce softmax";
    return formatted("reduce {}", name_of(combiner_of(reduce.kind)));
  }
  std::string operator()(const Convolution& convolution) const {
    return formatted("convolution strides {} dilations {} padding {} groups {}", joined(convolution.strides, ","),
                     joined(convolution.dilations, ","), joined(convolution.padding, ","), convolution.groups);
  }
  std::string operator()(const MatMul& /*matmul*/) const { return "matmul"; }
  std::string operator()(const Scan& scan) const { return formatted("scan {}", name_of(combiner_of(scan.kind))); }
  std::string operator()(const Sort& sort) const { return sort.descending ? "sort descending" : "sort"; }
  std::string operator()(const Scatter& scatter) const {
    return scatter.kind ? formatted("scatter {}", name_of(combiner_of(*scatter.kind))) : "scatter";
  }
  std::string operator()(const Suppress& suppress) const { return formatted("suppress beyond {}", suppress.limit); }
};

}  // namespace

std::string to_string(const Index& index) {
  std::vector<Term> terms(index.terms().begin(), index.terms().end());
  std::ranges::sort(terms, {}, [](const Term& term) { return std::pair(-term.coefficient, term.atom->fingerprint); });
  std::string text = joined(terms, " + ", [](const Term& term) {
    return (term.coefficient == 1 ? "" : formatted("{}*", term.coefficient)) + to_string(*term.atom);
  });
  if (text.empty()) return std::to_string(index.constant());
  return index.constant() == 0 ? text : formatted("{} + {}", text, index.constant());
}

// A part that is used twice gets a name, since spelling it out could take exponential space.
std::string to_string(const Expr& expr) {
  const std::vector<Expr> parts = parts_of(expr);
  std::map<Fingerprint, int> uses;
  for (const Expr& part : parts) {
    for (const Expr& argument : part->arguments) ++uses[argument->fingerprint];
  }
  std::map<Fingerprint, std::string> spelled;
  std::string bindings;
  int names = 0;
  for (const Expr& part : parts) {
    std::string text = describe(part, spelled);
    if (uses[part->fingerprint] > 1 && !part->arguments.empty()) {
      bindings += formatted("t{} = {}; ", names, text);
      text = formatted("t{}", names++);
    }
    spelled[part->fingerprint] = std::move(text);
  }
  return bindings + spelled[expr->fingerprint];
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (const Port& port : graph.inputs) text += formatted("input {} = %{}\n", in_quotes(port.name), port.node);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += formatted("%{}: {}{} = {}", id, name_of(node.dtype), to_string(node.shape),
                      std::visit(DescribePrimitive(), node.primitive));
    if (const auto [left, right, sums] = node.arithmetic; node.arithmetic != kFloat32Arithmetic)
      text += formatted(" of {} and {} in {}", name_of(left), name_of(right), name_of(sums));
    text += node.origin.empty() ? "\n" : formatted("  # {}\n", printable(node.origin));
    for (const Operand& operand : node.operands) {
      text += formatted("    over {}: {}\n", to_string(operand.domain), to_string(operand.value));
    }
    if (node.result) text += formatted("    gives {}\n", to_string(node.result));
    if (node.length) text += formatted("    of which are needed {}\n", to_string(node.length));
  }
  for (const Port& port : graph.outputs) text += formatted("output {} = %{}\n", in_quotes(port.name), port.node);
  return text;
}

}  // namespace camber::ir
