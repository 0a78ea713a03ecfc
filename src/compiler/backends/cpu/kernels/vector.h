// The target's widest float vector, and ways to move part of one without touching a byte outside the tensor.
#pragma once

#define CAMBER_INLINE [[gnu::always_inline]] inline
#define CAMBER_PRAGMA(text) _Pragma(#text)
#define CAMBER_UNROLL _Pragma("clang loop unroll(full)")
#define CAMBER_UNROLL_BY(count) CAMBER_PRAGMA(clang loop unroll_count(count))
#define CAMBER_ROLLED _Pragma("clang loop unroll(disable)")

namespace camber::kernels {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using f32 = float;
using f64 = double;
enum class f16 : u16 {};

template <class T>
inline constexpr T kMost = static_cast<T>(~u64() >> (64 - 8 * sizeof(T) + __is_signed(T)));
template <class T>
inline constexpr T kLeast = static_cast<T>(~kMost<T>);

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

template <class T, int N = kLanes>
using VectorOf = T __attribute__((ext_vector_type(N)));
using Vec = VectorOf<f32>;
using Mask = VectorOf<i32>;

// How many leading lanes are in use. The others hold anything.
template <int N>
struct Lanes {
  static constexpr long count() { return N; }
};

// The same, where a run-time size decides.
struct SomeLanes {
  long used;

  long count() const { return used; }
  Mask mask() const;
};

template <class T, T... Values>
struct Sequence {};
template <int N>
using Iota = __make_integer_seq<Sequence, int, N>;

CAMBER_INLINE Mask SomeLanes::mask() const {
  return [&]<int... Lane>(Sequence<int, Lane...>) { return Mask{Lane...} < static_cast<i32>(used); }(Iota<kLanes>());
}

constexpr long power_of_two_within(long n) { return 1L << (63 - __builtin_clzl(n)); }

// Where part `part` of `parts` begins, when `count` things are shared out evenly.
CAMBER_INLINE constexpr long share(long count, long part, long parts) { return static_cast<u64>(count * part) / parts; }

CAMBER_INLINE Vec splat(f32 value) { return value; }

// Fused where the target can. Nothing else is, so the model's own arithmetic rounds as ONNX says.
CAMBER_INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
#pragma clang fp contract(on)
  return a * b + c;
}

template <class T>
CAMBER_INLINE Vec to_floats(VectorOf<T> elements) {
  return __builtin_convertvector(elements, Vec);
}

CAMBER_INLINE Vec widen_halves(VectorOf<u16> bits) {
#if defined(__F16C__) || defined(__aarch64__)
  return __builtin_convertvector(__builtin_bit_cast(VectorOf<_Float16>, bits), Vec);
#else
  const Mask word = __builtin_convertvector(bits, Mask);
  const Mask magnitude = word & 0x7fff;
  const Mask rebias = magnitude >= 0x7c00 ? Mask((255 - 31) << 23) : Mask((127 - 15) << 23);
  // A subnormal goes through an integer conversion, since steps flush float32 denormals.
  const Mask subnormal = __builtin_bit_cast(Mask, to_floats<i32>(magnitude) * 0x1p-24F);
  return __builtin_bit_cast(Vec, (magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias) | (word & 0x8000) << 16);
#endif
}

template <int N, class T>
CAMBER_INLINE VectorOf<T, N> read(const T* from) {
  VectorOf<T, N> elements;
  __builtin_memcpy(&elements, from, N * sizeof(T));
  return elements;
}

// The elements that a vector takes, as offsets from a pointer.
template <int Used, long... Offsets>
struct Pattern {
  static constexpr long kOffsets[sizeof...(Offsets)] = {Offsets...};

  static constexpr long extreme(long sign) {
    long most = sign * kOffsets[0];
    for (int lane = 1; lane < Used; ++lane) most = sign * kOffsets[lane] > most ? sign * kOffsets[lane] : most;
    return sign * most;
  }
  static constexpr long kFirst = extreme(-1);
  static constexpr long kEnd = extreme(1) + 1;

  // Two chunks of this length cover the span exactly, one from each end.
  static constexpr long kChunk = power_of_two_within(kEnd - kFirst);
  static constexpr int place_in_chunks(int lane) {
    if (lane >= Used) return -1;
    const long offset = kOffsets[lane];
    return static_cast<int>(offset < kFirst + kChunk ? offset - kFirst : offset - kEnd + 2 * kChunk);
  }

  // The lanes fall into runs of this many neighbouring elements.
  static constexpr int run_length() {
    int run = Used & -Used;
    for (int lane = 1; lane < Used; ++lane) {
      while (lane % run != 0 && kOffsets[lane] != kOffsets[lane - 1] + 1) run /= 2;
    }
    return run;
  }
};

template <int Bytes>
using Word = __typeof__(__builtin_choose_expr(
    Bytes == 8, u64(), __builtin_choose_expr(Bytes == 4, u32(), __builtin_choose_expr(Bytes == 2, u16(), u8()))));

template <class P, int Used, class T, int... Lane>
CAMBER_INLINE VectorOf<T> pick(const T* from, Sequence<int, Lane...> /*lanes*/) {
  if constexpr (P::kChunk > 1 && P::kChunk * sizeof(T) <= 2 * sizeof(Vec)) {
    return __builtin_shufflevector(read<P::kChunk>(from + P::kFirst), read<P::kChunk>(from + P::kEnd - P::kChunk),
                                   P::place_in_chunks(Lane)...);
  } else {
    constexpr int kRun = P::run_length() * sizeof(T) < 8 ? P::run_length() : 8 / sizeof(T);
    using Run = Word<kRun * sizeof(T)>;
    VectorOf<Run, kLanes / kRun> runs = 0;
    CAMBER_UNROLL
    for (int run = 0; run < Used / kRun; ++run) {
      Run word;
      __builtin_memcpy(&word, from + P::kOffsets[run * kRun], sizeof word);
      runs[run] = word;
    }
    return __builtin_bit_cast(VectorOf<T>, runs);
  }
}

// Lane i takes from[Offsets[i]], converted to float.
template <long... Offsets, class T, int Used>
CAMBER_INLINE Vec gather(const T* from, Lanes<Used> /*lanes*/) {
  using P = Pattern<Used, Offsets...>;
  if constexpr (__is_same(T, f16)) {
    return widen_halves(pick<P, Used>(reinterpret_cast<const u16*>(from), Iota<kLanes>()));
  } else {
    return to_floats<T>(pick<P, Used>(from, Iota<kLanes>()));
  }
}

template <class T, int Used = kLanes>
CAMBER_INLINE Vec load(const T* from, Lanes<Used> lanes = {}) {
  return [&]<int... Lane>(Sequence<int, Lane...>) { return gather<Lane...>(from, lanes); }(Iota<Used>());
}

// Integers take whole numbers that int32 holds, and saturate them, as the instructions that narrow do anyway.
template <class T>
CAMBER_INLINE VectorOf<T> narrow(auto value) {
  if constexpr (__is_same(T, f32)) {
    return value;
  } else {
    const Mask whole = __builtin_convertvector(value, Mask);
    return __builtin_convertvector(
        __builtin_elementwise_min(__builtin_elementwise_max(whole, Mask(kLeast<T>)), Mask(kMost<T>)), VectorOf<T>);
  }
}

template <int First, class T, int... Lane>
CAMBER_INLINE void store_chunk(T* to, VectorOf<T> value, Sequence<int, Lane...> /*lanes*/) {
  const auto chunk = __builtin_shufflevector(value, value, (First + Lane)...);
  __builtin_memcpy(to + First, &chunk, sizeof...(Lane) * sizeof(T));
}

// As float32, or as an integer of 8 or 16 bits.
template <int Used = kLanes, class T>
CAMBER_INLINE void store(T* to, auto value, Lanes<Used> /*lanes*/ = {}) {
  constexpr int kChunk = power_of_two_within(Used);
  const VectorOf<T> elements = narrow<T>(value);
  store_chunk<0, T>(to, elements, Iota<kChunk>());
  if constexpr (kChunk != Used) store_chunk<Used - kChunk, T>(to, elements, Iota<kChunk>());
}

// `value`, with `filler` in the lanes that are not in use.
template <int Used>
CAMBER_INLINE Vec fill_unused(Vec value, Lanes<Used> /*lanes*/, f32 filler) {
  return [&]<int... Lane>(Sequence<int, Lane...>) {
    return __builtin_shufflevector(value, splat(filler), (Lane < Used ? Lane : kLanes + Lane)...);
  }(Iota<kLanes>());
}

template <long... Offsets, class T>
CAMBER_INLINE Vec gather(const T* from, SomeLanes lanes) {
  static constexpr long kOffsets[] = {Offsets...};
  Vec value = 0;
  CAMBER_UNROLL
  for (unsigned lane = 0; lane < sizeof...(Offsets) && lane < lanes.used; ++lane)
    value[lane] = load(from + kOffsets[lane], Lanes<1>())[0];
  return value;
}

template <class T>
CAMBER_INLINE Vec load(const T* from, SomeLanes lanes) {
#if defined(__AVX512F__)
  if constexpr (__is_same(T, f32)) return __builtin_ia32_loadups512_mask(from, Vec(0), (1U << lanes.used) - 1);
#elif defined(__AVX2__)
  if constexpr (__is_same(T, f32))
    return __builtin_ia32_maskloadps256(reinterpret_cast<const Vec*>(from), lanes.mask());
#endif
  return [&]<int... Lane>(Sequence<int, Lane...>) { return gather<Lane...>(from, lanes); }(Iota<kLanes>());
}

// Not with AVX2's masked store, which takes AMD's cores longer.
template <class T>
CAMBER_INLINE void store(T* to, auto value, SomeLanes lanes) {
#ifdef __AVX512F__
  if constexpr (__is_same(T, f32)) return __builtin_ia32_storeups512_mask(to, value, (1U << lanes.used) - 1);
#endif
  const VectorOf<T> elements = narrow<T>(value);
  CAMBER_UNROLL
  for (int lane = 0; lane < kLanes && lane < lanes.used; ++lane) to[lane] = elements[lane];
}

// Int32 lanes move as the bits of floats.
CAMBER_INLINE Vec bits_of(Mask words) { return __builtin_bit_cast(Vec, words); }
CAMBER_INLINE Mask words_of(Vec bits) { return __builtin_bit_cast(Mask, bits); }

CAMBER_INLINE Vec fill_unused(Vec value, SomeLanes lanes, f32 filler) { return lanes.mask() ? value : splat(filler); }

CAMBER_INLINE bool any(Mask mask) { return __builtin_reduce_or(mask >> 31) != 0; }

// Calls visit(position, lanes) for each vector of [first, end), a whole number of vectors unless it ends at `Count`.
template <long Count, class Visit>
CAMBER_INLINE void for_each_vector(long first, long end, Visit visit) {
  constexpr long kWhole = Count / kLanes * kLanes;
  if constexpr (kWhole > 0) {
    CAMBER_ROLLED
    for (long position = first; position < (end < kWhole ? end : kWhole); position += kLanes)
      visit(position, Lanes<kLanes>());
  }
  if constexpr (kWhole < Count) {
    if (end >= Count) visit(kWhole, Lanes<Count - kWhole>());
  }
}

// Magnitudes are ordered as their bits are, which puts NaN above infinity.
CAMBER_INLINE Mask larger_magnitudes(Mask largest, Vec x) {
  return __builtin_elementwise_max(largest, words_of(x) & kMost<i32>);
}
CAMBER_INLINE f32 largest_of(Mask magnitudes) { return __builtin_bit_cast(f32, __builtin_reduce_max(magnitudes)); }

// A vector of a row of `Count`, which has zeros past its end.
template <long Count>
CAMBER_INLINE Vec load_padded(const f32* row, long position) {
  constexpr Lanes<Count % kLanes> kRest;
  if (position + kLanes <= Count) return load(row + position);
  if constexpr (kRest.count() > 0) {
    if (position < Count) return fill_unused(load(row + position, kRest), kRest, 0);
  }
  return 0;
}

template <long Count>
CAMBER_INLINE f32 largest_magnitude(const f32* row) {
  constexpr long kWhole = Count / kLanes * kLanes;
  Mask largest = larger_magnitudes(0, load_padded<Count>(row, kWhole));
  CAMBER_UNROLL_BY(4)
  for (long i = 0; i < kWhole; i += kLanes) largest = larger_magnitudes(largest, load(row + i));
  return largest_of(largest);
}

// Alike terms all round the same way, so a sum drifts with its length. One of more terms than this is taken in runs.
inline constexpr long kLongestPlainSum = 8192;
inline constexpr long kRunLength = 2048;

template <int Count>
CAMBER_INLINE void end_run(Vec (&run)[Count], Vec (&totals)[Count]) {
  CAMBER_UNROLL
  for (int i = 0; i < Count; ++i) {
    totals[i] += run[i];
    run[i] = 0;
  }
}

// Combines all the lanes pairwise.
template <int Distance = kLanes / 2, class Combine>
CAMBER_INLINE f32 fold_lanes(Vec value, Combine combine) {
  if constexpr (Distance == 0) {
    return value[0];
  } else {
    const Vec partner = [&]<int... Lane>(Sequence<int, Lane...>) {
      return __builtin_shufflevector(value, value, (Lane ^ Distance)...);
    }(Iota<kLanes>());
    return fold_lanes<Distance / 2>(combine(value, partner), combine);
  }
}

}  // namespace camber::kernels
