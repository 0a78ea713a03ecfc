#include "compiler/onnx/narrow_types.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

using Specials = NarrowType::Specials;

constexpr auto kTypes = std::to_array<NarrowType>({
    {kBfloat16, "bfloat16", 16, DType::F32, 7, 127, 0x1.fep127, Specials::Ieee},
    {17, "float8_e4m3fn", 8, DType::F32, 3, 7, 448, Specials::NanAtTop},
    {18, "float8_e4m3fnuz", 8, DType::F32, 3, 8, 240, Specials::NanForNoZero},
    {19, "float8_e5m2", 8, DType::F32, 2, 15, 57344, Specials::Ieee},
    {20, "float8_e5m2fnuz", 8, DType::F32, 2, 16, 57344, Specials::NanForNoZero},
    {21, "uint4", 4, DType::U8, 0, 0, 15},
    {22, "int4", 4, DType::I8, 0, 0, 7},
    {23, "float4_e2m1fn", 4, DType::F32, 1, 1, 6},
    {24, "float8_e8m0fnu", 8, DType::F32, 0, 127, 0x1p127, Specials::NanAtTop},
    {25, "uint2", 2, DType::U8, 0, 0, 3},
    {26, "int2", 2, DType::I8, 0, 0, 1},
});

// The greatest power of two that |x| reaches, within two exponents. It is found by halving their range.
Expr leading_power(const Expr& x, int least, int greatest) {
  constexpr int kLongestStep = 64;  // whose factor float32 holds
  Expr power = ir::literal(x->dtype, std::ldexp(1, least));
  for (int candidates = greatest - least + 1; candidates > 1;) {
    const int step = std::min(candidates / 2, kLongestStep);
    const Expr higher = power * std::ldexp(1, step);
    power = select(higher <= unary(Op::Abs, x), higher, power);
    candidates -= step;
  }
  return power;
}

Expr with_fraction_of(const Expr& x, int fraction_bits, int least_exponent, int greatest_exponent) {
  const Expr power = leading_power(x, least_exponent, greatest_exponent);
  const double units = std::ldexp(1, fraction_bits);
  return unary(Op::Round, x / power * units) / units * power;
}

Expr to_integer(const Expr& x, const NarrowType& type) {
  const Expr whole = is_float(x->dtype) ? cast(unary(Op::Round, x), DType::I64) : x;
  const double least = type.least_integer();
  return binary(Op::And, cast(whole, type.held_in) - least, type.largest - least) + least;
}

// The least power is denormal in float32, so no arithmetic may touch it.
Expr to_power_of_two(const Expr& x, const NarrowType& type, const Rounding& rounding) {
  const auto limit = [&](double value) { return ir::literal(x->dtype, rounding.saturates ? value : NAN); };
  Expr power = leading_power(x, 1 - type.bias, type.bias);
  if (rounding.mode != "down") power = select(rounding.mode == "up" ? power < x : power * 1.5 <= x, power * 2, power);
  power = select(x < std::ldexp(1, 1 - type.bias), limit(std::ldexp(1, -type.bias)), power);
  return select(is_nan(x), x, select(type.largest < x, limit(type.largest), power));
}

Expr to_float(const Expr& x, const NarrowType& type, const Rounding& rounding) {
  Expr y = with_fraction_of(x, type.fraction_bits, 1 - type.bias, std::ilogb(type.largest));
  if (type.specials == Specials::NanForNoZero) y = y + 0.0;
  Expr saturated = clipped(y, -type.largest, type.largest);
  if (type.specials == Specials::None) return select(is_nan(x), ir::literal(x->dtype, 0), saturated);
  if (rounding.saturates && type.bits == 8) return saturated;
  return select(unary(Op::Abs, y) <= type.largest, y, x * (type.specials == Specials::Ieee ? INFINITY : NAN));
}

}  // namespace

double NarrowType::number_for(uint32_t pattern) const {
  const uint32_t top = 1U << (bits - 1);
  if (is_unsigned(held_in)) return pattern;
  if (is_integer(held_in)) return static_cast<double>(pattern ^ top) - top;
  if (is_exponent_alone()) return pattern == 2 * top - 1 ? NAN : std::ldexp(1, static_cast<int>(pattern) - bias);
  if (specials == Specials::NanForNoZero && pattern == top) return NAN;

  const uint32_t one = 1U << fraction_bits;
  const uint32_t fraction = pattern % one;
  const auto exponent = static_cast<int>(pattern % top / one);
  double size = std::ldexp(exponent == 0 ? fraction : one + fraction, std::max(exponent, 1) - bias - fraction_bits);
  if (size > largest) size = specials == Specials::Ieee && fraction == 0 ? INFINITY : NAN;
  return pattern < top ? size : -size;
}

const NarrowType* narrow_type(int64_t code) {
  const auto* const found = std::ranges::find(kTypes, code, &NarrowType::code);
  return found == kTypes.end() ? nullptr : found;
}

Expr converted(const Expr& x, const NarrowType& type, const Rounding& rounding) {
  if (is_integer(type.held_in)) return to_integer(x, type);
  const Expr real = is_float(x->dtype) ? x : cast(x, DType::F32);
  return cast((type.is_exponent_alone() ? to_power_of_two : to_float)(real, type, rounding), DType::F32);
}

Expr rounded_to(const Expr& x, int fraction_bits, int greatest_exponent) {
  const double largest = std::ldexp(2 - std::ldexp(1, -fraction_bits), greatest_exponent);
  return to_float(
      x, {.fraction_bits = fraction_bits, .bias = greatest_exponent, .largest = largest, .specials = Specials::Ieee},
      {.saturates = false});
}

}  // namespace camber::onnx
