// Scalar expressions: what one element of a tensor is, given its position.
//
// Expressions are immutable and share their parts. Every load is in bounds at every position, whichever way a select
// goes, so they may be evaluated eagerly or lazily. No type is float16, and nothing here reassociates floats.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/index.h"

namespace camber::ir {

// A node's place in its graph.
using NodeId = int32_t;

// Arguments of one operation share a type, but for Select's condition. Integer arithmetic wraps.
// clang-format off
enum class Op : uint8_t {
  Literal,
  Position,     // `index`, as an int64
  InRange,      // whether `index` lies in [0, extent)
  Load,         // the element of node `source` at the flat offset `index`
  Accumulator,  // in an epilogue, what the node's primitive computed at this position

  Cast,    // float to integer truncates and saturates, NaN giving 0; anything to bool tests for nonzero
  Select,  // condition, then, otherwise

  Neg, Abs,
  Not,                 // logical on bool, bitwise on integers; so are And, Or and Xor
  Floor, Ceil, Round,  // floats only, as are the functions below; Round's ties go to even
  Sqrt, Exp, Log, Tanh, Erf, Sigmoid,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Log1p, Expm1,

  Add, Sub, Mul,
  Div, Rem,  // as in C; an integer divided by zero gives 0
  Pow,       // floats only
  Min, Max,  // NaN if either is
  And, Or, Xor,
  ShiftLeft, ShiftRight,  // of unsigned integers; by the width or more gives 0
  Less, LessEqual, Equal,
};
// clang-format on

using camber::name_of;
std::string_view name_of(Op op);  // in lower case
constexpr bool is_comparison(Op op) { return op == Op::Less || op == Op::LessEqual || op == Op::Equal; }

// A literal's value: a double for the float types, otherwise an int64 (the same bits, for uint64).
using Scalar = std::variant<double, int64_t>;

class Expr {
 public:
  Expr() = default;
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  const ExprNode* operator->() const { return node_.get(); }
  const std::shared_ptr<const ExprNode>& node() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr& other) const;

 private:
  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  Op op = Op::Literal;
  DType dtype = DType::F32;
  std::vector<Expr> arguments;
  Scalar literal;
  Index index;
  Size extent;
  NodeId source = -1;

  // Derived from the fields above.
  AxisSet axes = 0;
  bool uses_sizes = false;  // that are not constants
  Fingerprint fingerprint;

  bool uses(int axis) const { return (axes >> axis & 1) != 0; }
};

// The value is converted to `dtype`.
Expr literal(DType dtype, double value);
Expr integer_literal(DType dtype, int64_t value);

Expr position(const Index& index);
Expr in_range(const Index& index, const Size& extent);
Expr load(NodeId source, DType dtype, const Index& offset);
Expr accumulator(DType dtype);
Expr cast(const Expr& value, DType dtype);
Expr select(const Expr& condition, const Expr& then, const Expr& otherwise);

// Any operation from Neg on. Types that it does not take are bad input.
Expr apply(Op op, std::vector<Expr> arguments);

// The same operation, cast or select, of other arguments.
Expr with_arguments(const Expr& expr, std::vector<Expr> arguments);

// An integer known only at run time, as an index clamped to [0, extent).
Index lookup(const Expr& value, const Size& extent);

// A number beside an expression takes the expression's type.
#define CAMBER_EXPR_OPERATOR(symbol, op)                                                         \
  inline Expr operator symbol(const Expr& a, const Expr& b) { return apply(op, {a, b}); }        \
  inline Expr operator symbol(const Expr& a, double b) { return a symbol literal(a->dtype, b); } \
  inline Expr operator symbol(double a, const Expr& b) { return literal(b->dtype, a) symbol b; }
CAMBER_EXPR_OPERATOR(+, Op::Add)
CAMBER_EXPR_OPERATOR(-, Op::Sub)
CAMBER_EXPR_OPERATOR(*, Op::Mul)
CAMBER_EXPR_OPERATOR(/, Op::Div)
CAMBER_EXPR_OPERATOR(<, Op::Less)
CAMBER_EXPR_OPERATOR(<=, Op::LessEqual)
#undef CAMBER_EXPR_OPERATOR

inline Expr operator-(const Expr& a) { return apply(Op::Neg, {a}); }
inline Expr both(const Expr& a, const Expr& b) { return apply(Op::And, {a, b}); }

}  // namespace camber::ir
