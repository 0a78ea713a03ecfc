// The IR's scalar operations that C++ has no safe operator for. The float ones take vectors too.
#pragma once

#include "compiler/backends/cpu/kernels/vector.h"

namespace camber::kernels {

inline constexpr f64 kInfinity = __builtin_inf();
inline constexpr f64 kNan = __builtin_nan("");

// Index arithmetic. Dividends are never negative.
CAMBER_INLINE long quotient(long index, long divisor) { return static_cast<u64>(index) / divisor; }
CAMBER_INLINE long remainder(long index, long divisor) { return static_cast<u64>(index) % divisor; }
CAMBER_INLINE bool in_range(long index, long extent) { return static_cast<u64>(index) < static_cast<u64>(extent); }
CAMBER_INLINE long clamp(long index, long extent) { return index < 0 ? 0 : index < extent ? index : extent - 1; }

CAMBER_INLINE f32 widen(f16 half) { return widen_halves(static_cast<u16>(half))[0]; }

// NaN in either argument passes on. When `b` is a number known at compile time, x86 needs one instruction.
template <class T>
CAMBER_INLINE constexpr T min(T a, T b) {
  return b != b ? b : b < a ? b : a;
}
template <class T>
CAMBER_INLINE constexpr T max(T a, T b) {
  return b != b ? b : b > a ? b : a;
}

#ifdef __aarch64__
// NEON's own pass NaN on, but clang does not choose them because they also put -0 below +0.
CAMBER_INLINE Vec min(Vec a, Vec b) {
  asm("fmin %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
  return a;
}
CAMBER_INLINE Vec max(Vec a, Vec b) {
  asm("fmax %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
  return a;
}
#endif

template <class T>
CAMBER_INLINE T abs(T x) {
  if constexpr (__is_integral(T)) {
    return x < 0 ? -x : x;
  } else {
    return __builtin_elementwise_abs(x);
  }
}
CAMBER_INLINE auto floor(auto x) { return __builtin_elementwise_floor(x); }
CAMBER_INLINE auto ceil(auto x) { return __builtin_elementwise_ceil(x); }
CAMBER_INLINE auto round(auto x) { return __builtin_elementwise_roundeven(x); }
CAMBER_INLINE auto sqrt(auto x) { return __builtin_elementwise_sqrt(x); }

// Integer division never traps: not by zero, and not the least number by -1.
template <class T>
CAMBER_INLINE T div(T a, T b) {
  if (__is_signed(T) && b == T(-1)) return -a;
  return b == 0 ? 0 : a / b;
}
template <class T>
CAMBER_INLINE T rem(T a, T b) {
  return b == 0 || (__is_signed(T) && b == T(-1)) ? 0 : a % b;
}
template <class T>
CAMBER_INLINE T shift_left(T a, T bits) {
  return bits < 8 * sizeof(T) ? a << bits : 0;
}
template <class T>
CAMBER_INLINE T shift_right(T a, T bits) {
  return bits < 8 * sizeof(T) ? a >> bits : 0;
}

template <class To, class Float>
CAMBER_INLINE To saturate(Float x) {
  if (x != x) return 0;
  if (x <= static_cast<Float>(kLeast<To>)) return kLeast<To>;
  return x >= static_cast<Float>(kMost<To>) ? kMost<To> : static_cast<To>(x);
}

// The same for an integer of 8 or 16 bits, which stays in float32. Fractions are left for the caller to drop.
template <class To>
CAMBER_INLINE Vec saturate_lanes(Vec x) {
  if constexpr (__is_signed(To)) x = x == x ? x : 0;
  return min(x > kLeast<To> ? x : splat(kLeast<To>), splat(kMost<To>));
}

CAMBER_INLINE Mask saturate_to_words(Vec x) {
  const Vec held = abs(x) < 0x1p31F ? x : 0;
  return x >= 0x1p31F ? Mask(kMost<i32>) : x <= -0x1p31F ? Mask(kLeast<i32>) : __builtin_convertvector(held, Mask);
}

// What saturates to the same uint8 as round(steps) + zero, for a zero point that is one.
CAMBER_INLINE Mask nearest_level(Vec steps, i32 zero) {
  // On x86, NaN and whatever is far below zero convert to the least int32.
#if defined(__AVX512F__)
  return __builtin_ia32_cvtps2dq512_mask(min(steps, splat(255)), Mask(0), 0xffff, 4) + zero;
#elif defined(__AVX2__)
  return __builtin_ia32_cvtps2dq256(min(steps, splat(255))) + zero;
#elif defined(__x86_64__)
  return __builtin_ia32_cvtps2dq(min(steps, splat(255))) + zero;
#else
  return __builtin_convertvector(saturate_lanes<u8>(round(steps) + static_cast<f32>(zero)), Mask);
#endif
}

// Adding zero turns -0 into the 0 that an integer would give.
CAMBER_INLINE Vec truncate(Vec x) { return __builtin_elementwise_trunc(x) + 0; }

}  // namespace camber::kernels
