#include "compiler/ir/expr.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace camber::ir {
namespace {

enum class Takes : uint8_t { Anything, Numbers, Floats, Bits, Unsigned };

struct Signature {
  std::string_view name;
  size_t arity = 0;
  Takes takes = Takes::Anything;
};

// In the order of Op.
// clang-format off
constexpr auto kSignatures = std::to_array<Signature>({
    {"literal"}, {"position"}, {"in_range"}, {"load"}, {"accumulator"}, {"cast"}, {"select"},
    {"neg", 1, Takes::Numbers}, {"abs", 1, Takes::Numbers}, {"not", 1, Takes::Bits},
    {"floor", 1, Takes::Floats}, {"ceil", 1, Takes::Floats}, {"round", 1, Takes::Floats},
    {"sqrt", 1, Takes::Floats}, {"exp", 1, Takes::Floats}, {"log", 1, Takes::Floats},
    {"tanh", 1, Takes::Floats}, {"erf", 1, Takes::Floats}, {"sigmoid", 1, Takes::Floats},
    {"sin", 1, Takes::Floats}, {"cos", 1, Takes::Floats}, {"tan", 1, Takes::Floats},
    {"asin", 1, Takes::Floats}, {"acos", 1, Takes::Floats}, {"atan", 1, Takes::Floats},
    {"sinh", 1, Takes::Floats}, {"cosh", 1, Takes::Floats},
    {"asinh", 1, Takes::Floats}, {"acosh", 1, Takes::Floats}, {"atanh", 1, Takes::Floats},
    {"log1p", 1, Takes::Floats}, {"expm1", 1, Takes::Floats},
    {"add", 2, Takes::Numbers}, {"sub", 2, Takes::Numbers}, {"mul", 2, Takes::Numbers},
    {"div", 2, Takes::Numbers}, {"rem", 2, Takes::Numbers}, {"pow", 2, Takes::Floats},
    {"min", 2}, {"max", 2},
    {"and", 2, Takes::Bits}, {"or", 2, Takes::Bits}, {"xor", 2, Takes::Bits},
    {"shift_left", 2, Takes::Unsigned}, {"shift_right", 2, Takes::Unsigned},
    {"less", 2}, {"less_equal", 2}, {"equal", 2},
});
// clang-format on
static_assert(kSignatures.size() == static_cast<size_t>(Op::Equal) + 1);

bool accepts(Takes takes, DType type) {
  switch (takes) {
    case Takes::Numbers: return type != DType::Bool;
    case Takes::Floats: return is_float(type);
    case Takes::Bits: return !is_float(type);
    case Takes::Unsigned: return is_unsigned(type);
    default: return true;
  }
}

Expr make(ExprNode node) {
  node.dtype = widened(node.dtype);
  const int64_t literal_bits = std::visit([](auto value) { return std::bit_cast<int64_t>(value); }, node.literal);
  const int64_t kind = static_cast<int64_t>(node.op) << 8 | static_cast<int64_t>(node.dtype);
  node.axes = node.index.axes();
  node.fingerprint =
      node.index.fingerprint().with(kind).with(literal_bits).with(node.extent.coefficient()).with(node.source);
  if (!node.extent.is_constant()) node.fingerprint = node.fingerprint.with(node.extent.fingerprint());
  node.uses_sizes = node.index.uses_sizes() || !node.extent.is_constant();
  for (const Expr& argument : node.arguments) {
    node.axes |= argument->axes;
    node.uses_sizes |= argument->uses_sizes;
    node.fingerprint = node.fingerprint.with(argument->fingerprint);
  }
  return Expr(std::make_shared<const ExprNode>(std::move(node)));
}

template <class Integer>
Integer saturated(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<Integer>(value);
}

bool is_literal(const Expr& expr, double value) {
  return expr->op == Op::Literal && expr == literal(expr->dtype, value);
}

// Only identities that hold for every value, NaN and signed zero included.
Expr without_operation(Op op, const Expr& a, const Expr& b) {
  if ((op == Op::Mul || op == Op::Div) && is_literal(b, 1)) return a;
  if (op == Op::Mul && is_literal(a, 1)) return b;
  if (a->dtype == DType::Bool && (op == Op::And || op == Op::Or)) {
    const double neutral = op == Op::And ? 1 : 0;
    if (a->op == Op::Literal) return is_literal(a, neutral) ? b : a;
    if (b->op == Op::Literal) return is_literal(b, neutral) ? a : b;
  }
  return {};
}

void require_same_type(Op op, const Expr& a, const Expr& b) {
  if (a->dtype == b->dtype) return;
  reject("{} needs one element type, but has {} and {}", name_of(op), name_of(a->dtype), name_of(b->dtype));
}

}  // namespace

std::string_view name_of(Op op) { return kSignatures.at(static_cast<size_t>(op)).name; }

bool Expr::operator==(const Expr& other) const {
  return node_ == other.node_ || (node_ && other.node_ && node_->fingerprint == other->fingerprint);
}

Expr literal(DType dtype, double value) {
  if (is_float(dtype)) {
    return make({.dtype = dtype, .literal = dtype == DType::F64 ? value : static_cast<float>(value)});
  }
  if (dtype == DType::Bool) return integer_literal(dtype, value != 0 ? 1 : 0);
  return integer_literal(dtype, with_storage_type(dtype, [&]<class T>(T) -> int64_t {
                           if constexpr (std::is_integral_v<T>) return static_cast<int64_t>(saturated<T>(value));
                           return 0;
                         }));
}

Expr integer_literal(DType dtype, int64_t value) {
  if (is_float(dtype)) return literal(dtype, static_cast<double>(value));
  const int64_t wrapped = with_storage_type(dtype, [&]<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) return static_cast<int64_t>(static_cast<T>(value));
    return 0;
  });
  return make({.dtype = dtype, .literal = dtype == DType::Bool ? static_cast<int64_t>(value != 0) : wrapped});
}

Expr position(const Index& index) {
  if (index.is_constant()) return integer_literal(DType::I64, index.constant());
  return make({.op = Op::Position, .dtype = DType::I64, .index = index});
}

Expr in_range(const Index& index, const Size& extent) {
  if (index.is_within(extent)) return literal(DType::Bool, 1);
  if (extent.bound() <= 0 || index.range().outside(extent.bound())) return literal(DType::Bool, 0);
  return make({.op = Op::InRange, .dtype = DType::Bool, .index = index, .extent = extent});
}

Expr load(NodeId source, DType dtype, const Index& offset) {
  return make({.op = Op::Load, .dtype = dtype, .index = offset, .source = source});
}

Expr accumulator(DType dtype) { return make({.op = Op::Accumulator, .dtype = dtype}); }

Expr cast(const Expr& value, DType dtype) {
  if (value->dtype == widened(dtype)) return value;
  // Float32 holds every integer of 8 or 16 bits.
  const bool is_round_trip = value->op == Op::Cast && value->dtype == DType::F32 && value->arguments[0]->dtype == dtype;
  if (is_round_trip && is_integer(dtype) && size_of(dtype) <= 2) return value->arguments[0];
  return make({.op = Op::Cast, .dtype = dtype, .arguments = {value}});
}

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  if (condition->dtype != DType::Bool) reject("a condition must be bool, not {}", name_of(condition->dtype));
  require_same_type(Op::Select, then, otherwise);
  if (is_literal(condition, 1) || then == otherwise) return then;
  if (is_literal(condition, 0)) return otherwise;
  if (condition->op == Op::And && condition->arguments[1]->op == Op::InRange) {
    // A select for each range test lets each one drop its own clamp, and split its own loop.
    return select(condition->arguments[0], select(condition->arguments[1], then, otherwise), otherwise);
  }
  return make({.op = Op::Select, .dtype = then->dtype, .arguments = {condition, then, otherwise}});
}

Expr apply(Op op, std::vector<Expr> arguments) {
  const Signature& signature = kSignatures.at(static_cast<size_t>(op));
  ensure(signature.arity > 0 && signature.arity == arguments.size(), "an operation has its own number of arguments");
  const DType type = arguments.front()->dtype;
  require_same_type(op, arguments.front(), arguments.back());
  if (!accepts(signature.takes, type)) reject("{} does not take {}", signature.name, name_of(type));
  // With the literal second, a kernel needs one instruction to pass NaN on.
  if ((op == Op::Min || op == Op::Max) && arguments[0]->op == Op::Literal) std::swap(arguments[0], arguments[1]);
  if (Expr simpler = without_operation(op, arguments.front(), arguments.back())) return simpler;
  return make({.op = op, .dtype = is_comparison(op) ? DType::Bool : type, .arguments = std::move(arguments)});
}

Expr with_arguments(const Expr& expr, std::vector<Expr> arguments) {
  if (expr->op == Op::Select) return select(arguments[0], arguments[1], arguments[2]);
  return expr->op == Op::Cast ? cast(arguments[0], expr->dtype) : apply(expr->op, std::move(arguments));
}

Index lookup(const Expr& value, const Size& extent) {
  if (!is_integer(value->dtype)) reject("an index must be an integer, not {}", name_of(value->dtype));
  if (extent.bound() <= 0) reject("an empty axis cannot be indexed");
  if (value->op == Op::Literal) return clamp(std::get<int64_t>(value->literal), extent);
  if (value->op == Op::Position) return clamp(value->index, extent);
  return Index(Atom{.kind = Atom::Kind::Lookup, .size = extent, .value = cast(value, DType::I64).node()});
}

}  // namespace camber::ir
