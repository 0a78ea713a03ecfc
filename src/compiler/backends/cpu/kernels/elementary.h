// The elementary functions that activations use, on vectors. The coefficients are minimax fits of the relative error,
// which is under 3e-8 before rounding; rounding in the polynomials brings it to a few units in the last place.
#pragma once

#include "compiler/backends/cpu/kernels/operations.h"

namespace camber::kernels {

// Coefficients from the constant one up.
CAMBER_INLINE Vec polynomial(Vec /*x*/, f32 only) { return only; }
CAMBER_INLINE Vec polynomial(Vec x, f32 lowest, auto... higher) {
  return multiply_add(polynomial(x, higher...), x, lowest);
}

CAMBER_INLINE Vec limited(Vec x, f32 least, f32 most) { return min(max(x, splat(least)), splat(most)); }

inline constexpr f32 kLog2E = 1.44269504F;

// x - n ln 2, with ln 2 in two parts, the first so short that its product with n is exact.
CAMBER_INLINE Vec less_octaves(Vec x, Vec n) {
  return multiply_add(n, 2.12194440e-4F, multiply_add(n, -0.693359375F, x));
}

// e^x = 2^n e^r, where n is the integer nearest to x / ln 2.
CAMBER_INLINE Vec exp(Vec x) {
  constexpr f32 kRounder = 0x1.8p23F + 2 * 127;  // adding it leaves n, and two exponents' biases, in the low bits
  x = limited(x, -104.0F, 89.0F);
  const Vec shifted = multiply_add(x, kLog2E, kRounder);
  const Vec n = shifted - kRounder;
  const Vec power = polynomial(less_octaves(x, n), 1.0F, 1.0F, 0.49999994F, 0.166665211F, 0.041668389F, 0.00836871564F,
                               0.00138146023F);
#ifdef __AVX512F__
  constexpr int kCurrentRounding = 4;
  return __builtin_ia32_scalefps512_mask(power, n, power, 0xffff, kCurrentRounding);
#else
  // 2^n in two factors, so that each is a normal number and their product overflows when it should.
  const Mask half = words_of(shifted) >> 1;
  return power * bits_of(half << 23) * bits_of((words_of(shifted) - half) << 23);
#endif
}

// e^x / (e^x + 1). Since it divides anyway, e^r can be the ratio P(r) / P(-r) of Pade's cubics, whose error is 6e-9.
CAMBER_INLINE Vec sigmoid(Vec x) {
  constexpr f32 kRounder = 0x1.8p23F + 127;  // leaves the biased exponent of 2^n, which at the lower limit is that of 0
  x = limited(x, -88.0F, 20.0F);
  const Vec shifted = multiply_add(x, kLog2E, kRounder);
  const Vec r = less_octaves(x, shifted - kRounder);
  const Vec even = multiply_add(r, r, 10.0F);
  const Vec odd = multiply_add(even, 1.0F / 12, 25.0F / 6);  // 5 + r^2 / 12
  const Vec above = multiply_add(odd, r, even) * __builtin_bit_cast(Vec, __builtin_bit_cast(Mask, shifted) << 23);
  return above / (above + multiply_add(odd, -r, even));
}

// Both are x P(x^2) / Q(x^2). Past the fitted range the ratio stops changing, so the result grows until it is limited
// to exactly 1. GELU multiplies 1 + tanh by x, and would magnify anything less.
CAMBER_INLINE Vec tanh(Vec x) {
  const Vec t = min(x * x, splat(81));
  const Vec p = polynomial(t, 1.0F, 0.133839801F, 0.00349899638F, 2.06612676e-05F, 1.34198279e-08F);
  const Vec q = polynomial(t, 1.0F, 0.46717301F, 0.0258902069F, 0.000329103874F, 7.80473158e-07F);
  return limited(x * p / q, -1, 1);
}

CAMBER_INLINE Vec erf(Vec x) {
  const Vec t = min(x * x, splat(16));
  const Vec p =
      polynomial(t, 1.12837923F, 0.192935333F, 0.0530194826F, 0.00385641842F, 0.000283824193F, 1.98988005e-06F);
  const Vec q = polynomial(t, 1.0F, 0.504317284F, 0.115096271F, 0.0151539361F, 0.0011787595F, 3.74130541e-05F);
  return limited(x * p / q, -1, 1);
}

CAMBER_INLINE f32 exp(f32 x) { return exp(splat(x))[0]; }
CAMBER_INLINE f32 sigmoid(f32 x) { return sigmoid(splat(x))[0]; }
CAMBER_INLINE f32 tanh(f32 x) { return tanh(splat(x))[0]; }
CAMBER_INLINE f32 erf(f32 x) { return erf(splat(x))[0]; }

}  // namespace camber::kernels
