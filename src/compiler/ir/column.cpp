#include "compiler/ir/column.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

namespace camber::ir {
namespace {

[[noreturn]] void unknown(Op op) { fail(ErrorKind::Internal, "the interpreter cannot apply {} here", name_of(op)); }

template <class To, class From, class Function>
std::vector<To> mapped(const From& values, const Function& function) {
  std::vector<To> results(values.size());
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here
  for (size_t i = 0; i < results.size(); ++i) results[i] = static_cast<To>(function(values[i]));
  return results;
}

// Keeps the low bits that `dtype` has.
int64_t wrapped(uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::Bool: return static_cast<int64_t>(bits & 1);
    case DType::U8: return static_cast<uint8_t>(bits);
    case DType::U16: return static_cast<uint16_t>(bits);
    case DType::U32: return static_cast<uint32_t>(bits);
    case DType::I8: return static_cast<int8_t>(bits);
    case DType::I16: return static_cast<int16_t>(bits);
    case DType::I32: return static_cast<int32_t>(bits);
    default: return static_cast<int64_t>(bits);
  }
}

int64_t saturated_to(double x, DType dtype) {
  if (std::isnan(x)) return 0;
  return with_storage_type(dtype, [&]<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (x <= static_cast<double>(Limits::min())) return Limits::min();
      return static_cast<int64_t>(x >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(x));
    }
    unknown(Op::Cast);
  });
}

double unary(Op op, double x) {
  switch (op) {
    case Op::Neg: return -x;
    case Op::Abs: return std::abs(x);
    case Op::Floor: return std::floor(x);
    case Op::Ceil: return std::ceil(x);
    case Op::Round: return std::nearbyint(x);
    case Op::Sqrt: return std::sqrt(x);
    case Op::Exp: return std::exp(x);
    case Op::Log: return std::log(x);
    case Op::Tanh: return std::tanh(x);
    case Op::Erf: return std::erf(x);
    case Op::Sigmoid: return 1 / (1 + std::exp(-x));
    case Op::Sin: return std::sin(x);
    case Op::Cos: return std::cos(x);
    case Op::Tan: return std::tan(x);
    case Op::Asin: return std::asin(x);
    case Op::Acos: return std::acos(x);
    case Op::Atan: return std::atan(x);
    case Op::Sinh: return std::sinh(x);
    case Op::Cosh: return std::cosh(x);
    case Op::Asinh: return std::asinh(x);
    case Op::Acosh: return std::acosh(x);
    case Op::Atanh: return std::atanh(x);
    case Op::Log1p: return std::log1p(x);
    case Op::Expm1: return std::expm1(x);
    default: unknown(op);
  }
}

int64_t unary(Op op, DType dtype, int64_t x) {
  const auto bits = static_cast<uint64_t>(x);
  switch (op) {
    case Op::Neg: return wrapped(-bits, dtype);
    case Op::Abs: return x < 0 && !is_unsigned(dtype) ? wrapped(-bits, dtype) : x;
    case Op::Not: return wrapped(~bits, dtype);
    default: unknown(op);
  }
}

// The operations for which it matters whether `T` is signed.
template <class T>
uint64_t ordered(Op op, T a, T b) {
  const bool by_minus_one = std::is_signed_v<T> && b == static_cast<T>(-1);  // the one quotient that can overflow
  switch (op) {
    case Op::Div: return b == 0 ? 0 : by_minus_one ? -static_cast<uint64_t>(a) : a / b;
    case Op::Rem: return b == 0 || by_minus_one ? 0 : a % b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    default: unknown(op);
  }
}

// `offset_of` takes each place in the column to one in the tensor.
template <class OffsetOf>
Column elements_of(const Tensor& tensor, DType dtype, int64_t count, bool in_bounds, const OffsetOf& offset_of) {
  ensure(is_float(dtype) ? is_float(tensor.dtype()) : dtype == tensor.dtype(), "a load has its source's type");
  ensure(in_bounds, "every load is in bounds");
  Column column = {dtype};
  with_storage_type(tensor.dtype(), [&]<class T>(T) {
    const auto fill = [&]<class Wide>(std::vector<Wide>& values) {
      values.resize(count);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here
      for (int64_t i = 0; Wide & value : values) value = static_cast<Wide>(tensor.stored_at<T>(offset_of(i++)));
    };
    if constexpr (std::is_integral_v<T>) {
      fill(column.integers);
    } else {
      fill(column.reals);
    }
  });
  return column;
}

// Gives `loop` one of these operations as a constant, which takes the switch out of it, or any other as it is.
template <Op... kCommon, class Loop>
void with_operation(Op op, const Loop& loop) {
  if (!((op == kCommon && (loop(std::integral_constant<Op, kCommon>()), true)) || ...)) loop(op);
}

}  // namespace

double combined(Op op, DType, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Pow: return std::pow(a, b);
    case Op::Min: return std::isnan(a) || a < b ? a : b;
    case Op::Max: return std::isnan(a) || a > b ? a : b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    default: unknown(op);
  }
}

int64_t combined(Op op, DType dtype, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return wrapped(x + y, dtype);
    case Op::Sub: return wrapped(x - y, dtype);
    case Op::Mul: return wrapped(x * y, dtype);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::ShiftLeft: return y < 64 ? wrapped(x << y, dtype) : 0;
    case Op::ShiftRight: return y < 64 ? wrapped(x >> y, dtype) : 0;
    default: return wrapped(is_unsigned(dtype) ? ordered(op, x, y) : ordered(op, a, b), dtype);
  }
}

Column repeated(DType dtype, const Scalar& value, int64_t count) {
  if (is_float(dtype)) return {dtype, std::vector<double>(count, std::get<double>(value))};
  return {dtype, {}, std::vector<int64_t>(count, std::get<int64_t>(value))};
}

Column gathered(const Tensor& tensor, DType dtype, std::span<const int64_t> offsets) {
  const int64_t size = tensor.size();
  const bool in_bounds = std::ranges::all_of(offsets, [&](int64_t offset) { return offset >= 0 && offset < size; });
  return elements_of(tensor, dtype, std::ssize(offsets), in_bounds, [&](int64_t i) { return offsets[i]; });
}

Column consecutive(const Tensor& tensor, DType dtype, int64_t first, int64_t count) {
  const bool in_bounds = first >= 0 && first + count <= tensor.size();
  return elements_of(tensor, dtype, count, in_bounds, [first](int64_t i) { return first + i; });
}

Tensor stored(Column column, DType dtype, const Shape& shape) {
  if (dtype == DType::F64) return Tensor::of(dtype, shape, std::move(column.reals));
  return with_storage_type(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return Tensor::of(dtype, shape, mapped<T>(column.integers, std::identity()));
    } else {
      return Tensor::of(dtype, shape, mapped<T>(column.reals, std::identity()));
    }
  });
}

Column converted(const Column& x, DType dtype) {
  const auto to_real = [&](auto value) {
    return dtype == DType::F32 ? static_cast<float>(value) : static_cast<double>(value);
  };
  const auto from_integer = [&](int64_t value) {
    return is_unsigned(x.dtype) ? to_real(static_cast<uint64_t>(value)) : to_real(value);
  };
  if (is_float(dtype)) {
    return {dtype, is_float(x.dtype) ? mapped<double>(x.reals, to_real) : mapped<double>(x.integers, from_integer)};
  }
  if (dtype == DType::Bool) {
    const auto nonzero = [](auto value) { return value != 0; };
    return {dtype, {}, x.visit([&](auto member) { return mapped<int64_t>(x.*member, nonzero); })};
  }
  if (is_float(x.dtype)) {
    return {dtype, {}, mapped<int64_t>(x.reals, [&](double value) { return saturated_to(value, dtype); })};
  }
  return {dtype, {}, mapped<int64_t>(x.integers, [&](int64_t value) { return wrapped(value, dtype); })};
}

Column selected(const Column& condition, const Column& then, Column otherwise) {
  then.visit([&](auto member) {
    for (size_t i = 0; i < condition.integers.size(); ++i) {
      if (condition.integers[i] != 0) (otherwise.*member)[i] = (then.*member)[i];
    }
  });
  return otherwise;
}

Column applied(Op op, Column x) {
  // Whether a float32 lies on a tie is a question about its float32 value.
  if (op == Op::Round) x = converted(x, x.dtype);
  for (double& value : x.reals) value = unary(op, value);
  for (int64_t& value : x.integers) value = unary(op, x.dtype, value);
  return x;
}

Column applied(Op op, Column a, const Column& b) {
  a.visit([&](auto member) {
    auto& values = a.*member;
    with_operation<Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Min, Op::Max>(op, [&](auto known) {
      for (size_t i = 0; i < values.size(); ++i) values[i] = combined(known, a.dtype, values[i], (b.*member)[i]);
    });
  });
  return is_comparison(op) ? converted(a, DType::Bool) : std::move(a);
}

}  // namespace camber::ir
