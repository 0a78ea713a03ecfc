#include "compiler/ir/print.h"

#include <algorithm>
#include <map>

#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {
namespace {

std::string spelled_out(const Size& size) {
  constexpr std::array<std::string_view, 5> kNames = {"", "sum", "div", "min", "max"};
  const std::string symbols = joined(size.factors(), "*", [&](const Size::Factor& symbol) {
    if (symbol->kind == Symbol::Kind::Stored) return formatted("s{}", symbol->stored.front());
    return formatted("{}({})", kNames.at(static_cast<size_t>(symbol->kind)),
                     joined(symbol->arguments, ", ", spelled_out));
  });
  if (size.is_constant()) return std::to_string(size.coefficient());
  return size.coefficient() == 1 ? symbols : formatted("{}*{}", size.coefficient(), symbols);
}

std::string spelled_out_all(const Sizes& sizes) { return formatted("[{}]", joined(sizes, ",", spelled_out)); }

using Spellings = std::map<Fingerprint, std::string>;

std::string describe(const Index& index, const Spellings& spelled);

std::string describe(const Atom& atom, const Spellings& spelled) {
  const std::string size = spelled_out(atom.size);
  switch (atom.kind) {
    case Atom::Kind::Axis: return formatted("i{}", atom.axis);
    case Atom::Kind::Quotient: return formatted("div({}, {})", describe(atom.inner, spelled), size);
    case Atom::Kind::Remainder: return formatted("mod({}, {})", describe(atom.inner, spelled), size);
    case Atom::Kind::Clamp: return formatted("clamp({}, {})", describe(atom.inner, spelled), size);
    case Atom::Kind::Scaled:
      return atom.inner.is_constant() ? size : formatted("{}*{}", size, describe(atom.inner, spelled));
    default: break;
  }
  const auto known = spelled.find(atom.value->fingerprint);
  return formatted("lookup({}, {})", known != spelled.end() ? known->second : ir::to_string(Expr(atom.value)), size);
}

std::string describe(const Index& index, const Spellings& spelled) {
  std::vector<Term> terms(index.terms().begin(), index.terms().end());
  std::ranges::sort(terms, {}, [](const Term& term) { return std::pair(-term.coefficient, term.atom->fingerprint); });
  std::string text = joined(terms, " + ", [&](const Term& term) {
    return (term.coefficient == 1 ? "" : formatted("{}*", term.coefficient)) + describe(*term.atom, spelled);
  });
  if (text.empty()) return std::to_string(index.constant());
  return index.constant() == 0 ? text : formatted("{} + {}", text, index.constant());
}

std::string describe(const Expr& expr, const Spellings& spelled) {
  const std::string arguments =
      joined(expr->arguments, ", ", [&](const Expr& argument) { return spelled.at(argument->fingerprint); });
  switch (expr->op) {
    case Op::Literal: return std::visit([](auto value) { return formatted("{}", value); }, expr->literal);
    case Op::Position: return formatted("position({})", describe(expr->index, spelled));
    case Op::InRange: return formatted("in_range({}, {})", describe(expr->index, spelled), spelled_out(expr->extent));
    case Op::Load: return formatted("%{}[{}]", expr->source, describe(expr->index, spelled));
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
  std::string operator()(const Filter& /*filter*/) const { return "filter"; }
  std::string operator()(const Carried& carried) const {
    return formatted("{} of loop {}", carried.is_condition ? "condition" : "variable", carried.loop);
  }
  std::string operator()(const Update& update) const { return formatted("update in loop {}", update.loop); }
  std::string operator()(const Final& final) const { return formatted("final value of loop {}", final.loop); }
};

}  // namespace

std::string to_string(const Index& index) { return describe(index, {}); }

// A part that is used twice gets a name, since spelling it out could take exponential space.
std::string to_string(const Expr& expr) {
  const std::vector<Expr> parts = parts_of(expr);
  std::map<Fingerprint, int> uses;
  for (const Expr& part : parts) {
    for (const Expr& argument : part->arguments) ++uses[argument->fingerprint];
    for_each_atom(part->index, [&](const Atom& atom) {
      if (atom.kind == Atom::Kind::Lookup) ++uses[atom.value->fingerprint];
    });
  }
  Spellings spelled;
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
  for (int number = 0; const auto& [node, offset] : graph.sizes) {
    if (node >= 0) text += formatted("size s{} = %{}[{}]\n", number, node, offset);
    ++number;
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += formatted("%{}: {}{} = {}", id, name_of(node.dtype), spelled_out_all(node.shape),
                      std::visit(DescribePrimitive(), node.primitive));
    if (const auto [left, right, sums] = node.arithmetic; node.arithmetic != kFloat32Arithmetic)
      text += formatted(" of {} and {} in {}", name_of(left), name_of(right), name_of(sums));
    text += node.origin.empty() ? "\n" : formatted("  # {}\n", printable(node.origin));
    for (const Operand& operand : node.operands) {
      text += formatted("    over {}: {}\n", spelled_out_all(operand.domain), to_string(operand.value));
    }
    if (node.result) text += formatted("    gives {}\n", to_string(node.result));
  }
  for (const Port& port : graph.outputs) text += formatted("output {} = %{}\n", in_quotes(port.name), port.node);
  return text;
}

}  // namespace camber::ir
