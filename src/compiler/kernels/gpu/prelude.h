// The types and functions that generated CUDA is written in.
#pragma once

#include "compiler/kernels/gpu/ptx.h"

namespace camber::kernels {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using f16 = u16;
using f32 = float;
using f64 = double;

// NVRTC has no way to write these as constants.
FUNCTION f64 from_bits(u64 bits) {
  union {
    u64 bits;
    f64 value;
  } both = {bits};
  return both.value;
}
#define kInfinity from_bits(0x7ffUL << 52)
#define kNan from_bits(0xfffUL << 51)

// Index arithmetic, in 32 bits wherever the sizes allow. Dividends are never negative.
FUNCTION int quotient(int index, long divisor) { return static_cast<u32>(index) / static_cast<u32>(divisor); }
FUNCTION long quotient(long index, long divisor) { return static_cast<u64>(index) / divisor; }
template <class T>
FUNCTION T remainder(T index, long divisor) {
  return index - quotient(index, divisor) * static_cast<T>(divisor);
}
FUNCTION bool in_range(int index, int extent) { return static_cast<u32>(index) < static_cast<u32>(extent); }
template <class T, class Extent>
FUNCTION bool in_range(T index, Extent extent) {
  return index >= 0 && index < extent;
}
template <class T, class Extent>
FUNCTION Extent clamp(T index, Extent extent) {
  return index < 0 ? 0 : index < extent ? static_cast<Extent>(index) : extent - 1;
}

// Elements that are read or written by one instruction. Narrow ones are packed by hand, which keeps pairs of float16
// in one register on their way to the tensor cores.
template <class T, int count, bool packed = (sizeof(T) < 4 && count * sizeof(T) >= 4)>
struct alignas(count * sizeof(T)) Vector {
  T lanes[count];

  FUNCTION T operator[](int lane) const { return lanes[lane]; }
  FUNCTION void set(int lane, T value) { lanes[lane] = value; }
};

template <class T, int count>
struct alignas(count * sizeof(T)) Vector<T, count, true> {
  static constexpr int kPerWord = 4 / sizeof(T);
  static constexpr int kBits = 8 * sizeof(T);
  u32 words[count / kPerWord];

  FUNCTION T operator[](int lane) const { return static_cast<T>(words[lane / kPerWord] >> (lane % kPerWord * kBits)); }
  FUNCTION void set(int lane, T value) {
    words[lane / kPerWord] |= (static_cast<u32>(value) & ((1U << kBits) - 1)) << (lane % kPerWord * kBits);
  }
};

// Gives zeros unless `wanted`, and then `address` may point anywhere.
template <int count, class T>
FUNCTION Vector<T, count> load(const T* address, bool wanted = true) {
  Vector<T, count> vector = {};
  if (wanted) vector = *reinterpret_cast<const Vector<T, count>*>(address);
  return vector;
}

template <class T, class... Values>
FUNCTION void store(T* address, Values... values) {
  Vector<T, sizeof...(Values)> vector = {};
  int lane = 0;
  (vector.set(lane++, static_cast<T>(values)), ...);
  *reinterpret_cast<Vector<T, sizeof...(Values)>*>(address) = vector;
}

FUNCTION u32 pair(f16 low, f16 high) { return low | static_cast<u32>(high) << 16; }

// The threads of `blocks` blocks together fetch a constant into the last-level cache.
FUNCTION void prefetch(const void* start, int bytes, int block, int blocks) {
  constexpr int kLine = 128;
  for (long line = block * 256L + thread_number(); line * kLine < bytes; line += blocks * 256L) {
    prefetch_line(static_cast<const char*>(start) + line * kLine);
  }
}

#define FLOAT_FUNCTION(name, library)                  \
  FUNCTION f32 name(f32 x) { return ::library##f(x); } \
  FUNCTION f64 name(f64 x) { return ::library(x); }
FLOAT_FUNCTION(abs, fabs)
FLOAT_FUNCTION(floor, floor)
FLOAT_FUNCTION(ceil, ceil)
FLOAT_FUNCTION(round, rint)
FLOAT_FUNCTION(sqrt, sqrt)
FLOAT_FUNCTION(exp, exp)
FLOAT_FUNCTION(log, log)
FLOAT_FUNCTION(tanh, tanh)
FLOAT_FUNCTION(erf, erf)
FLOAT_FUNCTION(sin, sin)
FLOAT_FUNCTION(cos, cos)
FLOAT_FUNCTION(tan, tan)
FLOAT_FUNCTION(asin, asin)
FLOAT_FUNCTION(acos, acos)
FLOAT_FUNCTION(atan, atan)
FLOAT_FUNCTION(sinh, sinh)
FLOAT_FUNCTION(cosh, cosh)
FLOAT_FUNCTION(asinh, asinh)
FLOAT_FUNCTION(acosh, acosh)
FLOAT_FUNCTION(atanh, atanh)
FLOAT_FUNCTION(log1p, log1p)
FLOAT_FUNCTION(expm1, expm1)
#undef FLOAT_FUNCTION

FUNCTION f32 pow(f32 a, f32 b) { return ::powf(a, b); }
FUNCTION f64 pow(f64 a, f64 b) { return ::pow(a, b); }
FUNCTION f32 rem(f32 a, f32 b) { return ::fmodf(a, b); }
FUNCTION f64 rem(f64 a, f64 b) { return ::fmod(a, b); }
FUNCTION f32 multiply_add(f32 a, f32 b, f32 sum) { return ::fmaf(a, b, sum); }

template <class Float>
FUNCTION Float sigmoid(Float x) {
  return 1 / (1 + exp(-x));
}

// NaN in either argument passes on.
template <class T>
FUNCTION T min(T a, T b) {
  return b != b || b < a ? b : a;
}
template <class T>
FUNCTION T max(T a, T b) {
  return b != b || b > a ? b : a;
}

// The order of a sort: NaN is greater than any number.
template <class T>
FUNCTION bool sorts_lower(T a, T b) {
  return a < b || (b != b && a == a);
}

// Integers wrap. NVRTC has no flag for that, so their arithmetic is unsigned.
template <class T>
FUNCTION T add(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) + static_cast<u64>(b));
}
template <class T>
FUNCTION T sub(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) - static_cast<u64>(b));
}
template <class T>
FUNCTION T mul(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b));
}
template <class T>
FUNCTION T neg(T x) {
  return sub(T(), x);
}
template <class T>
FUNCTION T abs(T x) {
  return x < T() ? neg(x) : x;
}

template <class T>
constexpr bool kIsSigned = T(-1) < T();

template <class T>
FUNCTION T div(T a, T b) {
  if (kIsSigned<T> && b == T(-1)) return neg(a);
  return b == 0 ? 0 : a / b;
}
template <class T>
FUNCTION T rem(T a, T b) {
  return b == 0 || (kIsSigned<T> && b == T(-1)) ? 0 : a % b;
}
template <class T>
FUNCTION T shift_left(T a, T bits) {
  return bits < 8 * sizeof(T) ? static_cast<u64>(a) << bits : 0;
}
template <class T>
FUNCTION T shift_right(T a, T bits) {
  return bits < 8 * sizeof(T) ? a >> bits : 0;
}

template <class To, class Float>
FUNCTION To saturate(Float x) {
  constexpr To kMost = static_cast<To>(~u64() >> (64 - 8 * sizeof(To) + kIsSigned<To>));
  constexpr To kLeast = static_cast<To>(~kMost);
  if (x != x) return 0;
  return x <= static_cast<Float>(kLeast) ? kLeast : x >= static_cast<Float>(kMost) ? kMost : static_cast<To>(x);
}

}  // namespace camber::kernels
