#include "compiler/emit/scalar_printer.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

std::string_view infix_of(Op op, DType type) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Div: return is_float(type) ? "/" : "";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::Equal: return "==";
    default: return "";
  }
}

std::string spell_literal(const Expr& expr) {
  const std::string_view type = value_type(expr->dtype);
  if (const auto* integer = std::get_if<int64_t>(&expr->literal)) {
    // The least int64 has no positive twin to negate, so large values are written as their bits.
    if (*integer == static_cast<int32_t>(*integer)) return formatted("({}){}", type, *integer);
    return formatted("({}){:#x}UL", type, static_cast<uint64_t>(*integer));
  }
  const double value = std::get<double>(expr->literal);
  if (std::isnan(value)) return formatted("({})kNan", type);
  if (std::isinf(value)) return formatted("({}){}kInfinity", type, value < 0 ? "-" : "");
  return expr->dtype == DType::F32 ? formatted("({:.8e}F)", value) : formatted("({:.16e})", value);
}

std::string spell_cast(DType from, DType to, const std::string& value) {
  if (to == DType::Bool) return formatted("{} != 0", value);
  if (is_float(from) && !is_float(to)) return formatted("saturate<{}>({})", value_type(to), value);
  return formatted("({}){}", value_type(to), value);
}

}  // namespace

std::string axis_name(int axis) { return axis == kLaneAxis ? "lane" : formatted("i{}", axis); }

std::string_view element_type(DType type) {
  switch (type) {
    case DType::F16: return "f16";
    case DType::F32: return "f32";
    case DType::F64: return "f64";
    case DType::I8: return "i8";
    case DType::I16: return "i16";
    case DType::I32: return "i32";
    case DType::I64: return "i64";
    case DType::U16: return "u16";
    case DType::U32: return "u32";
    case DType::U64: return "u64";
    default: return "u8";
  }
}

std::string_view value_type(DType type) { return type == DType::Bool ? "bool" : element_type(type); }

bool is_host_function(Op op, DType type) {
  const bool has_float32_kernel = op == Op::Exp || op == Op::Tanh || op == Op::Erf || op == Op::Sigmoid;
  if (has_float32_kernel) return type == DType::F64;
  return op == Op::Log || (op >= Op::Sin && op <= Op::Expm1) || op == Op::Pow || (op == Op::Rem && is_float(type));
}

std::string spell(Op op, DType argument_type, const std::vector<std::string>& arguments) {
  if (const std::string_view infix = infix_of(op, argument_type); !infix.empty()) {
    return formatted("{} {} {}", arguments[0], infix, arguments[1]);
  }
  if (op == Op::Select) return formatted("{} ? {} : {}", arguments[0], arguments[1], arguments[2]);
  if (op == Op::Neg) return "-" + arguments[0];
  if (op == Op::Not) return (argument_type == DType::Bool ? "!" : "~") + arguments[0];
  if (!is_host_function(op, argument_type)) return formatted("{}({})", name_of(op), joined(arguments));
  if (op == Op::Sigmoid) return formatted("1 / (1 + host->exp(-{}))", arguments[0]);
  return formatted("host->{}({})", op == Op::Rem ? "fmod" : name_of(op), joined(arguments));
}

bool is_branch(const Expr& expr) {
  constexpr size_t kPartsWorthSkipping = 64;
  if (expr->op != Op::Select) return false;
  const Expr& condition = expr->arguments[0];
  return condition->op == Op::InRange ||
         parts_of(expr->arguments[1]).size() > parts_of(condition).size() + kPartsWorthSkipping;
}

std::string ScalarPrinter::print(const Expr& expr) {
  if (expr->op == Op::Literal) return spell_literal(expr);
  if (expr->op == Op::Accumulator) return "acc";
  return out_.once(expr->fingerprint, [&] {
    if (is_branch(expr))
      return print_branch(expr, value_type(expr->dtype), [&](const Expr& side) { return print(side); });
    return out_.define(value_type(expr->dtype), print_operation(expr));
  });
}

std::string ScalarPrinter::print_operation(const Expr& expr) {
  if (expr->op == Op::Position) return print(expr->index);
  if (expr->op == Op::InRange) return formatted("in_range({}, {})", print(expr->index), print_size(expr->extent));
  if (expr->op == Op::Load) return print_load(expr);
  std::vector<std::string> arguments;
  arguments.reserve(expr->arguments.size());
  for (const Expr& argument : expr->arguments) arguments.push_back(print(argument));
  const DType type = expr->arguments.back()->dtype;
  return expr->op == Op::Cast ? spell_cast(type, expr->dtype, arguments[0]) : spell(expr->op, type, arguments);
}

std::string ScalarPrinter::print_load(const Expr& read) {
  const std::string offset = print(read->index);
  if (read->source == kAccumulatorLanes) return formatted("acc[{}]", offset);
  const std::string element = formatted("{}[{}]", pointer_to(read->source), offset);
  return storage_type(graph_[read->source]) == DType::F16 ? formatted("widen({})", element) : element;
}

std::string ScalarPrinter::print_branch(const Expr& select, std::string_view type,
                                        const std::function<std::string(const Expr&)>& print_side) {
  const Expr& condition = select->arguments[0];
  const Expr& then = select->arguments[1];
  const std::string test = print(condition);
  std::string name = out_.fresh_name();
  out_.line("{} {};", type, name);
  const auto assign = [&](const Expr& side) { out_.line("{} = {};", name, print_side(side)); };
  out_.block(formatted("if ({})", test),
             [&] { assign(condition->op == Op::InRange ? assuming(then, condition) : then); });
  out_.block("else", [&] { assign(select->arguments[2]); });
  return name;
}

std::string ScalarPrinter::print(const Index& index) {
  std::vector<Term> terms(index.terms().begin(), index.terms().end());
  // Not by fingerprint, which for a lookup depends on node numbers and would make equal kernels differ.
  std::ranges::sort(terms, {}, [](const Term& term) {
    return std::tuple(-term.coefficient, term.atom->axes, term.atom->fingerprint);
  });
  std::string text = joined(terms, " + ", [&](const Term& term) {
    const std::string atom = print_atom(*term.atom, index);
    return term.coefficient == 1 ? atom : formatted("{} * {}", term.coefficient, atom);
  });
  if (text.empty()) return std::to_string(index.constant());
  return index.constant() == 0 ? text : formatted("{} + {}", text, index.constant());
}

std::string ScalarPrinter::print_atom(const Atom& atom, const Index& /*sum*/) {
  if (atom.kind == Atom::Kind::Axis) return axis_name(atom.axis);
  const std::string inner = atom.kind == Atom::Kind::Lookup ? print(Expr(atom.value)) : print(atom.inner);
  if (atom.kind == Atom::Kind::Scaled) return formatted("{} * {}", inner, print_size(atom.size));
  const std::string size = print_size(larger(atom.size, 1));
  if (atom.kind == Atom::Kind::Quotient) return formatted("quotient({}, {})", inner, size);
  return formatted("{}({}, {})", atom.kind == Atom::Kind::Remainder ? "remainder" : "clamp", inner, size);
}

std::string ScalarPrinter::print_size(const Size& size) {
  if (size.is_constant()) return std::to_string(size.coefficient());
  const std::string symbols = joined(size.factors(), " * ", [&](const Size::Factor& symbol) {
    return out_.once(symbol->fingerprint, [&] { return out_.define("long", print_symbol(*symbol)); });
  });
  if (size.coefficient() != 1) return formatted("({} * {})", size.coefficient(), symbols);
  return size.factors().size() > 1 ? formatted("({})", symbols) : symbols;
}

std::string ScalarPrinter::print_symbol(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Stored) {
    const StoredSize& stored = graph_.sizes[symbol.stored.front()];
    return print(load(stored.node, DType::I64, stored.offset));
  }
  if (symbol.kind == Symbol::Kind::Sum)
    return joined(symbol.arguments, " + ", [&](const Size& term) { return print_size(term); });
  const std::string a = print_size(symbol.arguments[0]);
  if (symbol.kind == Symbol::Kind::Quotient)
    return formatted("(u64){} / (u64){}", a, print_size(larger(symbol.arguments[1], 1)));
  return formatted("{0} {2} {1} ? {0} : {1}", a, print_size(symbol.arguments[1]),
                   symbol.kind == Symbol::Kind::Min ? '<' : '>');
}

void ScalarPrinter::declare_sizes(const Node& node) {
  for (const Size::Factor& symbol : symbols_of(node)) print_size({1, {symbol}});
}

std::string ScalarPrinter::pointer_to(NodeId source) {
  const auto number = std::ranges::find(sources_, source) - sources_.begin();
  if (number == std::ssize(sources_)) sources_.push_back(source);
  return formatted("in{}", number);
}

}  // namespace camber::codegen
