// The elementary functions, which would otherwise come from ROCm's device library. Those that activations use have a
// float32 form. The rest are worked out in float64, from their series. Whoever includes this defines FUNCTION.
#pragma once

namespace camber::kernels {

using f32 = float;
using f64 = double;

inline constexpr f64 kInfinity = __builtin_inf();
inline constexpr f64 kNan = __builtin_nan("");
inline constexpr f64 kHalfPi = 0x1.921fb54442d18p0;
inline constexpr f64 kLn2High = 0x1.62e42feep-1;  // so short that its product with an exponent is exact
inline constexpr f64 kLn2Low = 0x1.a39ef35793c76p-33;

FUNCTION auto fabs(auto x) { return __builtin_elementwise_abs(x); }
FUNCTION f32 fmax(f32 a, f32 b) { return __builtin_elementwise_max(a, b); }
FUNCTION auto floor(auto x) { return __builtin_elementwise_floor(x); }
FUNCTION auto ceil(auto x) { return __builtin_elementwise_ceil(x); }
FUNCTION auto rint(auto x) { return __builtin_elementwise_roundeven(x); }
FUNCTION auto sqrt(auto x) { return __builtin_elementwise_sqrt(x); }
FUNCTION auto fma(auto a, auto b, auto sum) { return __builtin_elementwise_fma(a, b, sum); }
FUNCTION auto with_sign_of(auto sign, auto x) { return __builtin_elementwise_copysign(x, sign); }

// 1 + t / ((n + 1) ... (n + step)) + t^2 / ((n + 1) ... (n + 2 step)) + ...
FUNCTION f64 factorial_series(f64 t, int n, int step, int terms) {
  f64 sum = 1;
#pragma unroll
  for (int k = n + step * terms; k > n; k -= step) sum = fma(sum, t * (1.0 / (step == 1 ? k : k * (k - 1))), 1.0);
  return sum;
}

// t / 3 + t^2 / 5 + ..., for |t| up to 0.04.
FUNCTION f64 odd_series(f64 t) {
  f64 sum = 0;
#pragma unroll
  for (int k = 25; k > 1; k -= 2) sum = (sum + 1.0 / k) * t;
  return sum;
}

// e^(x + small)
FUNCTION f64 exp(f64 x, f64 small = 0) {
  if (!(fabs(x) < 750)) return x < 0 ? 0 : x * kInfinity;
  const f64 n = rint(x * 0x1.71547652b82fep0);
  const f64 r = x - n * kLn2High;
  const f64 rest = small - n * kLn2Low;
  const f64 whole = r + rest;
  const f64 beyond = rest + whole * whole / 2 * factorial_series(whole, 2, 1, 12);
  const f64 head = 1 + r;
  return __builtin_ldexp(head + (1 - head + r + beyond), static_cast<int>(n));
}

FUNCTION f64 expm1(f64 x) { return fabs(x) < 0.5 ? x * factorial_series(x, 1, 1, 15) : exp(x) - 1; }

struct Sum {
  f64 high;
  f64 low;
};

// Of a positive, finite number, to about 60 bits.
FUNCTION Sum wide_log(f64 x) {
  int exponent = 0;
  f64 m = __builtin_frexp(x, &exponent);
  if (m < 0.7071) m *= 2, --exponent;
  const f64 f = m - 1;
  const f64 s = f / (m + 1);
  const f64 rest = 2 * (fma(-s, f, f - 2 * s) / (m + 1) + s * odd_series(s * s)) + exponent * kLn2Low;
  const f64 head = exponent * kLn2High + 2 * s;
  const f64 tail = exponent * kLn2High - head + 2 * s + rest;
  return {head + tail, head - (head + tail) + tail};
}

FUNCTION f64 log(f64 x) {
  if (x > 0 && x < kInfinity) return wide_log(x).high;
  return x == 0 ? -kInfinity : x < 0 ? kNan : x;
}

FUNCTION f64 log1p(f64 x) {
  const f64 u = 1 + x;
  return u == 1 || u == kInfinity ? x : log(u) * (x / (u - 1));
}

FUNCTION f64 pow(f64 x, f64 y) {
  const bool is_whole = y == floor(y);
  if (is_whole && y >= 0 && y <= 64) {  // exact wherever the result can be, as integers need
    f64 power = 1;
    for (int left = static_cast<int>(y); left > 0; left /= 2, x *= x) power *= left % 2 == 1 ? x : 1;
    return power;
  }
  const f64 size = fabs(x);
  if (x == 1) return 1;
  if (x != x || y != y || (x < 0 && size < kInfinity && !is_whole)) return kNan;
  f64 power = (size > 1) == (y > 0) ? kInfinity : 0;
  if (size == 1) {
    power = 1;
  } else if (size > 0 && size < kInfinity) {
    const Sum logarithm = wide_log(size);
    const f64 product = y * logarithm.high;
    power = exp(product, fma(y, logarithm.high, -product) + y * logarithm.low);
  }
  return is_whole && y / 2 != floor(y / 2) ? with_sign_of(x, power) : power;
}

// Long division, each of whose subtractions is exact.
FUNCTION f64 fmod(f64 x, f64 y) {
  f64 rest = fabs(x);
  const f64 divisor = fabs(y);
  if (!(rest < kInfinity && divisor > 0)) return kNan;
  int exponent = 0;
  const f64 digits = __builtin_frexp(divisor, &exponent);
  while (rest >= divisor) {
    const bool fits = __builtin_frexp(rest, &exponent) >= digits;
    rest -= __builtin_ldexp(digits, fits ? exponent : exponent - 1);
  }
  return with_sign_of(x, rest);
}

struct Angle {
  long quarters;
  f64 rest;  // at most an eighth of a turn
};

// A large angle is multiplied by just those bits of 2 / pi that decide its part of a turn, after Payne and Hanek.
FUNCTION Angle reduced(f64 size) {
  if (size < 0x1p30) {
    const f64 n = rint(size / kHalfPi);
    return {static_cast<int>(n),
            fma(n, 0x1.f1976b7ed8fbcp-110, fma(n, -0x1.1a62633145c07p-54, fma(n, -kHalfPi, size)))};
  }
  if (!(size < kInfinity)) return {0, kNan};
  using Word = unsigned long;
  static constexpr Word kTwoOverPi[] = {0,
                                        0xa2f9836e4e441529,
                                        0xfc2757d1f534ddc0,
                                        0xdb6295993c439041,
                                        0xfe5163abdebbc561,
                                        0xb7246e3a424dd2e0,
                                        0x6492eea09d1921c,
                                        0xfe1deb1cb129a73e,
                                        0xe88235f52ebb4484,
                                        0xe99c7026b45f7e41,
                                        0x3991d639835339f4,
                                        0x9c845f8bbdf9283b,
                                        0x1ff897ffde05980f,
                                        0xef2f118b5a0a6d1f,
                                        0x6d367ecf27cb09b7,
                                        0x4f463f669e5fea2d,
                                        0x7527bac7ebe5f17b,
                                        0x3d0739f78a5292ea,
                                        0x6bfb5fb11f8d5d08,
                                        0x56033046fc7b6bab};
  const Word bits = __builtin_bit_cast(Word, size);
  const unsigned __int128 digits = (bits & ((1UL << 52) - 1)) | 1UL << 52;
  const int first = static_cast<int>(bits >> 52) - 1075 + 62;
  Word window[3];
  for (int k = 0; k < 3; ++k) {
    window[k] = kTwoOverPi[first / 64 + k] << first % 64 | kTwoOverPi[first / 64 + k + 1] >> 1 >> (63 - first % 64);
  }
  const unsigned __int128 turn = (digits * window[0] << 64) + digits * window[1] + (digits * window[2] >> 64);
  const auto high = static_cast<long>(turn >> 62);
  const f64 part = static_cast<f64>(high) + static_cast<f64>(static_cast<Word>(turn << 2)) * 0x1p-64;
  return {static_cast<long>(turn >> 126) + (high < 0 ? 1 : 0), part * 0x1p-64 * kHalfPi};
}

FUNCTION f64 sine_of(Angle angle, int more_quarters) {
  const long quarters = angle.quarters + more_quarters;
  const f64 t = -angle.rest * angle.rest;
  const f64 value = quarters % 2 == 0 ? angle.rest * factorial_series(t, 1, 2, 9) : factorial_series(t, 0, 2, 9);
  return quarters % 4 < 2 ? value : -value;
}

FUNCTION f64 sin(f64 x) { return with_sign_of(x, 1.0) * sine_of(reduced(fabs(x)), 0); }
FUNCTION f64 cos(f64 x) { return sine_of(reduced(fabs(x)), 1); }
FUNCTION f64 tan(f64 x) { return sin(x) / cos(x); }

// The angle is halved twice before the series.
FUNCTION f64 atan(f64 x) {
  f64 t = fabs(x) > 1 ? 1 / fabs(x) : fabs(x);
  if (fabs(x) < 0x1p-30) return x;
  for (int halving = 0; halving < 2; ++halving) t /= 1 + sqrt(fma(t, t, 1.0));
  const f64 angle = 4 * fma(t, odd_series(-t * t), t);
  return with_sign_of(x, fabs(x) > 1 ? kHalfPi - angle : angle);
}

FUNCTION f64 asin(f64 x) { return atan(x / sqrt((1 - x) * (1 + x))); }
FUNCTION f64 acos(f64 x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

FUNCTION f64 cosh(f64 x) {
  const f64 root = exp(fabs(x) / 2);  // so that it overflows no sooner than the result
  return root / 2 * root + 0.5 / (root * root);
}

FUNCTION f64 tanh(f64 x) {
  const f64 t = expm1(-2 * fabs(x));
  return with_sign_of(x, t / (t + 2));
}

FUNCTION f64 sinh(f64 x) { return tanh(x) * cosh(x); }

FUNCTION f64 asinh(f64 x) {
  const f64 t = fabs(x);
  return with_sign_of(x, t > 0x1p30 ? log(t) + (kLn2High + kLn2Low) : log1p(t + t * t / (1 + sqrt(fma(t, t, 1.0)))));
}

FUNCTION f64 acosh(f64 x) { return asinh(sqrt(x - 1) * sqrt(x + 1)); }
FUNCTION f64 atanh(f64 x) { return with_sign_of(x, 1.0) * log1p(2 * fabs(x) / (1 - fabs(x))) / 2; }

// The series whose terms are all positive.
FUNCTION f64 erf(f64 x) {
  if (fabs(x) >= 6) return with_sign_of(x, 1.0);
  const f64 square = x * x;
  f64 sum = 1;
  f64 term = 1;
  for (int k = 3; term > sum * 0x1p-55; k += 2) sum += term *= 2 * square / k;
  const f64 size = 0x1.20dd750429b6dp0 * fabs(x) * exp(-square) * sum;
  return with_sign_of(x, size > 1 ? 1.0 : size);
}

// LLVM expands these two around the chip's own instructions.
FUNCTION f32 exp(f32 x) { return __builtin_expf(x); }
FUNCTION f32 log(f32 x) { return __builtin_logf(x); }

// Near zero, where the other form cancels, it is Lambert's continued fraction.
FUNCTION f32 tanh(f32 x) {
  const f32 t = x * x;
  const bool is_small = t < 0.36F;
  const f32 above = is_small ? fabs(x) * fma(t + 105, t, 945.0F) : 2;
  const f32 ratio = above / (is_small ? fma(fma(t, 15.0F, 420.0F), t, 945.0F) : exp(2 * fabs(x)) + 1);
  return with_sign_of(x, is_small ? ratio : 1 - ratio);
}

FUNCTION f32 horner(f32 /*t*/, f32 highest) { return highest; }
FUNCTION f32 horner(f32 t, f32 lowest, auto... higher) { return fma(horner(t, higher...), t, lowest); }

// The ratio that the CPU's kernels use.
FUNCTION f32 erf(f32 x) {
  const f32 t = x * x;
  const f32 ratio =
      fabs(x) * horner(t, 1.12837923F, 0.192935333F, 0.0530194826F, 0.00385641842F, 0.000283824193F, 1.98988005e-06F) /
      horner(t, 1.0F, 0.504317284F, 0.115096271F, 0.0151539361F, 0.0011787595F, 3.74130541e-05F);
  return with_sign_of(x, t >= 16 || ratio > 1 ? 1.0F : ratio);
}

}  // namespace camber::kernels
