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

// pick() gives each half of kWindowPixels lanes any byte of a window, which has a word for each of them.
#ifdef __AVX512VBMI__
constexpr int kLanes = 16;
constexpr int kWindowPixels = 16;
constexpr int kWordBytes = 8;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
constexpr int kWindowPixels = 4;
constexpr int kWordBytes = 4;
#else
constexpr int kLanes = 4;
constexpr int kWindowPixels = 4;
constexpr int kWordBytes = 4;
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

// `Place` gives each lane of the result its place in `a` and `b` together, or -1 for any.
template <class Vector, class Place>
[[gnu::always_inline]] inline Vector shuffled(Vector a, Vector b, Place) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(a, b, Place()(kLane)...);
  }(std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

// The part of a, b, c, a, b, c and so on that starts at element `kFirst`.
template <int kFirst>
[[gnu::always_inline]] inline Floats interleaved(Floats a, Floats b, Floats c) {
  constexpr auto kOfTwo = [](int lane) {
    return (kFirst + lane) % 3 == 2 ? -1 : (kFirst + lane) / 3 + (kFirst + lane) % 3 * kLanes;
  };
  constexpr auto kOfThird = [](int lane) { return (kFirst + lane) % 3 == 2 ? (kFirst + lane) / 3 + kLanes : lane; };
  return shuffled(shuffled(a, b, kOfTwo), c, kOfThird);
}

inline void interleave(Floats a, Floats b, Floats c, Floats* out) {
  out[0] = interleaved<0>(a, b, c);
  out[1] = interleaved<kLanes>(a, b, c);
  out[2] = interleaved<2 * kLanes>(a, b, c);
}

#ifdef __AVX512VBMI__

constexpr Ints kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

struct Windows {
  Ints low;
  Ints high;
};

inline Windows load_windows(const uint8_t* bytes, const int32_t* offsets) {
  return {load<Ints>(bytes + offsets[0]), load<Ints>(bytes + offsets[0] + sizeof(Ints))};
}

[[gnu::always_inline]] inline Windows load_words(const uint8_t* bytes, const int32_t* offsets) {
  const auto word = [&](int lane) { return _mm256_set1_pd(load<double>(bytes + offsets[lane])); };
  const auto pair = [&](int lane) { return _mm256_blend_pd(word(lane), word(lane + 1), 0xA); };
  const auto four = [&](int lane) { return _mm256_blend_pd(pair(lane), pair(lane + 2), 0xC); };
  const auto eight = [&](int lane) {
    return (Ints)__builtin_shufflevector(four(lane), four(lane + 4), 0, 1, 2, 3, 4, 5, 6, 7);
  };
  return {eight(0), eight(8)};
}

inline Ints pick(Windows windows, Ints control) {
  constexpr __mmask64 kLowBytes = 0x5555555555555555;
  return (Ints)_mm512_maskz_permutex2var_epi8(kLowBytes, (__m512i)windows.low, (__m512i)control, (__m512i)windows.high);
}

// Each 16 bytes have four of `a`, of `b` and of `c`, saturated.
inline Bytes narrowed(Ints a, Ints b, Ints c) {
  return (Bytes)_mm512_packus_epi16(_mm512_packs_epi32((__m512i)a, (__m512i)b),
                                    _mm512_packs_epi32((__m512i)c, (__m512i)c));
}

constexpr int narrowed_place(int pixel, int channel) {
  return pixel < kLanes && channel < 3 ? pixel / 4 * 16 + channel * 4 + pixel % 4 : -1;
}

inline Bytes bytes_in_turn(Ints a, Ints b, Ints c) {
  return shuffled(narrowed(a, b, c), Bytes{}, [](int at) { return narrowed_place(at % kLanes, at / kLanes); });
}

inline Bytes bytes_interleaved(Ints a, Ints b, Ints c) {
  return shuffled(narrowed(a, b, c), Bytes{}, [](int at) { return narrowed_place(at / 3, at % 3); });
}

#elif defined(__AVX2__)

constexpr Ints kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7};

using Windows = Ints;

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

#else

constexpr Ints kLaneNumbers = {0, 1, 2, 3};

using Windows = Ints;

inline Ints load_windows(const uint8_t* bytes, const int32_t* offsets) { return load<Ints>(bytes + offsets[0]); }

inline Ints load_words(const uint8_t* bytes, const int32_t* offsets) {
  const auto word = [&](int lane) { return load<int32_t>(bytes + offsets[lane]); };
  return Ints{word(0), word(1), word(2), word(3)};
}

inline Ints pick(Ints windows, Ints control) {
#ifdef __aarch64__
  return (Ints)vqtbl1q_u8((uint8x16_t)windows, (uint8x16_t)control);
#else
  const auto byte = [&](int32_t place) -> int32_t { return ((Bytes)windows)[place & 15]; };
  const auto pair = [&](int lane) { return byte(control[lane]) | byte(control[lane] >> 16) << 16; };
  return Ints{pair(0), pair(1), pair(2), pair(3)};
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

#endif

// Each lane's high half less its low one.
inline Ints rise(Ints pairs) {
  [[maybe_unused]] constexpr int32_t kSigns = 0x0001FFFF;
#ifdef __AVX512VBMI__
  return (Ints)_mm512_madd_epi16((__m512i)pairs, _mm512_set1_epi32(kSigns));
#elif defined(__AVX2__)
  return (Ints)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi32(kSigns));
#else
  return (pairs >> 16) - (pairs & 0xFFFF);
#endif
}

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
