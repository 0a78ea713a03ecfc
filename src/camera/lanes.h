// The vectors of the instruction set that a file is compiled for. All of this is private to that file, so that the
// linker cannot give one instruction set's code to another's callers.
#pragma once

#include <cstdint>
#include <utility>

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace camber::rows {
namespace {

#ifdef __AVX2__
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

constexpr int kShortLanes = 2 * kLanes;

using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Ints [[gnu::vector_size(4 * kLanes)]] = int32_t;
using Shorts [[gnu::vector_size(4 * kLanes)]] = int16_t;
using Bytes [[gnu::vector_size(4 * kLanes)]] = uint8_t;

template <class To>
[[gnu::always_inline]] inline To load(const void* from) {
  To value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Vector>
void store(void* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof value);
}

inline Ints load_widened(const int16_t* from) {
  using Half [[gnu::vector_size(2 * kLanes)]] = int16_t;
  return __builtin_convertvector(load<Half>(from), Ints);
}

// The first of each lane, and then the second of the same.
inline void store_in_turns(int16_t* to, Shorts first, Shorts second) {
  [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    store(to, __builtin_shufflevector(first, second, (kLane / 2 + kLane % 2 * kShortLanes)...));
    store(to + kShortLanes, __builtin_shufflevector(first, second, (kLanes + kLane / 2 + kLane % 2 * kShortLanes)...));
  }(std::make_integer_sequence<int, kShortLanes>());
}

inline Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }
inline Ints truncated(Floats value) { return __builtin_convertvector(value, Ints); }
inline Floats all(float value) { return value - Floats{}; }
inline Ints least(Ints a, int b) { return a < b ? a : b - Ints{}; }

// NaN gives `low`.
inline Floats clamped(Floats value, float low, float high) {
  value = value > all(low) ? value : all(low);
  return value < all(high) ? value : all(high);
}

#ifdef __AVX2__

constexpr Ints kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7};

// 16 bytes for each four lanes.
inline Ints load_windows(const uint8_t* bytes, const int32_t* offsets) {
  return (Ints)_mm256_set_m128i(load<__m128i>(bytes + offsets[4]), load<__m128i>(bytes + offsets[0]));
}

// A gather instruction is slower on AMD's processors, and on Intel's with the microcode of 2023.
inline Ints load_words(const uint8_t* bytes, const int32_t* offsets) {
  const auto word = [&](int lane) { return _mm256_set1_ps(load<float>(bytes + offsets[lane])); };
  const auto pair = [&](int lane) { return _mm256_blend_ps(word(lane), word(lane + 1), 0xAA); };
  const auto half = [&](int lane) { return _mm256_blend_ps(pair(lane), pair(lane + 2), 0xCC); };
  return (Ints)_mm256_blend_ps(half(0), half(4), 0xF0);
}

// Each lane's byte of its window.
inline Ints pick(Ints windows, Ints control) { return (Ints)_mm256_shuffle_epi8((__m256i)windows, (__m256i)control); }

// Each window has four bytes of `a`, of `b` and of `c`, saturated.
inline __m256i narrowed(Ints a, Ints b, Ints c) {
  return _mm256_packus_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b), _mm256_packs_epi32((__m256i)c, (__m256i)c));
}

inline Bytes bytes_in_turn(Ints a, Ints b, Ints c) {
  return (Bytes)_mm256_permutevar8x32_epi32(narrowed(a, b, c), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

inline Bytes bytes_interleaved(Ints a, Ints b, Ints c) {
  const __m128i order = _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0);
  const __m256i pixels = _mm256_shuffle_epi8(narrowed(a, b, c), _mm256_set_m128i(order, order));
  return (Bytes)_mm256_permutevar8x32_epi32(pixels, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 3, 7));
}

inline void interleave(Floats a, Floats b, Floats c, Floats* out) {
  out[0] = __builtin_shufflevector(__builtin_shufflevector(a, b, 0, 8, -1, 1, 9, -1, 2, 10), c, 0, 1, 8, 3, 4, 9, 6, 7);
  out[1] =
      __builtin_shufflevector(__builtin_shufflevector(a, b, -1, 3, 11, -1, 4, 12, -1, 5), c, 10, 1, 2, 11, 4, 5, 12, 7);
  out[2] = __builtin_shufflevector(__builtin_shufflevector(a, b, 13, -1, 6, 14, -1, 7, 15, -1), c, 0, 13, 2, 3, 14, 5,
                                   6, 15);
}

#else

constexpr Ints kLaneNumbers = {0, 1, 2, 3};

inline Ints load_windows(const uint8_t* bytes, const int32_t* offsets) { return load<Ints>(bytes + offsets[0]); }

inline Ints load_words(const uint8_t* bytes, const int32_t* offsets) {
  const auto word = [&](int lane) { return load<int32_t>(bytes + offsets[lane]); };
  return Ints{word(0), word(1), word(2), word(3)};
}

inline Ints pick(Ints windows, Ints control) {
#ifdef __aarch64__
  return (Ints)vqtbl1q_u8((uint8x16_t)windows, (uint8x16_t)control);
#else
  const auto byte = [&](int lane) -> int32_t { return ((Bytes)windows)[control[lane] & 15]; };
  return Ints{byte(0), byte(1), byte(2), byte(3)};
#endif
}

inline Bytes bytes_in_turn(Ints a, Ints b, Ints c) {
#ifdef __aarch64__
  const auto pair = [](Ints x, Ints y) { return vqmovn_u16(vcombine_u16(vqmovun_s32(x), vqmovun_s32(y))); };
  return (Bytes)vcombine_u8(pair(a, b), pair(c, c));
#else
  return (Bytes)_mm_packus_epi16(_mm_packs_epi32((__m128i)a, (__m128i)b), _mm_packs_epi32((__m128i)c, (__m128i)c));
#endif
}

inline Bytes bytes_interleaved(Ints a, Ints b, Ints c) {
  const Bytes bytes = bytes_in_turn(a, b, c);
  return __builtin_shufflevector(bytes, bytes, 0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1);
}

inline void interleave(Floats a, Floats b, Floats c, Floats* out) {
  out[0] = __builtin_shufflevector(__builtin_shufflevector(a, b, 0, 4, -1, 1), c, 0, 1, 4, 3);
  out[1] = __builtin_shufflevector(__builtin_shufflevector(a, b, 5, -1, 2, 6), c, 0, 5, 2, 3);
  out[2] = __builtin_shufflevector(__builtin_shufflevector(a, b, -1, 3, 7, -1), c, 6, 1, 2, 7);
}

#endif

// Every kStep-th byte. It also reads the kStep - 1 after the last.
template <int kStep>
[[gnu::always_inline]] inline Shorts load_spaced(const uint8_t* from) {
  if constexpr (kStep == 1) {
    using Half [[gnu::vector_size(kShortLanes)]] = uint8_t;
    return __builtin_convertvector(load<Half>(from), Shorts);
  } else if constexpr (kStep == 2) {
    return load<Shorts>(from) & 0xFF;
  } else {
    // With a step of 3 the two loads overlap.
    constexpr int kSecond = kShortLanes * kStep - static_cast<int>(sizeof(Bytes));
    constexpr auto kPlace = [](int byte) {
      return byte < int{sizeof(Bytes)} ? byte : byte - kSecond + int{sizeof(Bytes)};
    };
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return __builtin_convertvector(
          __builtin_shufflevector(load<Bytes>(from), load<Bytes>(from + kSecond), kPlace(kLane * kStep)...), Shorts);
    }(std::make_integer_sequence<int, kShortLanes>());
  }
}

}  // namespace
}  // namespace camber::rows
