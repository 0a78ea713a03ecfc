// The types and functions that generated CUDA is written in.
#pragma once

#include "compiler/backends/cuda/kernels/ptx.h"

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

template <class... Values>
FUNCTION void store_narrowed(f16* address, Values... values) {
  constexpr int count = sizeof...(Values);
  const f32 wide[] = {static_cast<f32>(values)...};
  if constexpr (count == 1) {
    *address = narrow(wide[0]);
  } else {
    Vector<u32, count / 2> pairs;
#pragma unroll
    for (int at = 0; at < count / 2; ++at) pairs.set(at, narrow_pair(wide[2 * at], wide[2 * at + 1]));
    *reinterpret_cast<Vector<u32, count / 2>*>(address) = pairs;
  }
}

template <class T>
FUNCTION T clamp(T value, T least, T most) {
  return value < least ? least : value < most ? value : most;
}

FUNCTION u32 pair(f16 low, f16 high) { return low | static_cast<u32>(high) << 16; }
FUNCTION u32 four(u8 a, u8 b, u8 c, u8 d) { return a | b << 8 | c << 16 | static_cast<u32>(d) << 24; }

// The threads of `blocks` blocks together fetch a constant into the last-level cache.
FUNCTION void prefetch(const void* start, int bytes, int block, int blocks) {
  constexpr int kLine = 128;
  for (long line = block * 256L + thread_number(); line * kLine < bytes; line += blocks * 256L) {
    prefetch_line(static_cast<const char*>(start) + line * kLine);
  }
}

FUNCTION f32 multiply_add(f32 a, f32 b, f32 sum) { return fmaf(a, b, sum); }

}  // namespace camber::kernels
