// The register tile on AMX for `fast`, which multiplies int16 by its two bytes.
//
// bfloat16 alone would not keep the promise, and three products of bytes take half the time of three in bfloat16. Each
// number is 256 high + low, with both signed, so the product of the lows is small and unbiased, and is left out.
//
// For each 64 terms, a row has their highs and then their lows, and so has a panel. Byte b of word w is term 16 b + w.
#pragma once

#include "compiler/backends/cpu/kernels/amx.h"

namespace camber::kernels {

#ifdef __AMX_INT8__
inline constexpr f32 kLargestInParts = 127 * 256 + 127;

struct AmxPartProducts {
  template <long Count>
  CAMBER_INLINE static f32 scale_row(f32* to, const f32* row) {
    constexpr long kWhole = Count / 64 * 64;
    const f32 size = max(largest_magnitude<Count>(row), 0x1p-112F);  // so that its scale is finite
    const auto split = [&](long first, auto vector_at) __attribute__((always_inline)) {
      // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and 128 more makes its second byte the high one.
      const auto steps = [&](int b) {
        return words_of(multiply_add(vector_at(first + b * kLanes), kLargestInParts / size, 0x1.8p23F + 128));
      };
      const Mask even = (steps(0) & 0xffff) | steps(2) << 16;
      const Mask odd = (steps(1) & 0xffff) | steps(3) << 16;
      constexpr i32 kEvenBytes = 0x00ff00ff;
      store(to + first / 2, bits_of((even >> 8 & kEvenBytes) | (odd & ~kEvenBytes)));
      store(to + first / 2 + kLanes, bits_of(((even & kEvenBytes) | (odd << 8 & ~kEvenBytes)) ^ ~0x7f7f7f7f));
    };
    for (long first = 0; first < kWhole; first += 64) split(first, [&](long i) { return load(row + i); });
    if constexpr (kWhole < Count) split(kWhole, [&](long i) { return load_padded<Count>(row, i); });
    return size;
  }

  CAMBER_INLINE static Vec as_floats(Vec sums) { return sums; }
};

template <Tiling T>
struct Configuration<T, AmxPartProducts> : AmxRegisters<T.tile_rows, T.tile_rows> {};

template <int Sums, int Rows, int Panel>
CAMBER_INLINE void add_signed_products() {
  asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Rows), "i"(Panel));
}

// Each of the tile's one or two panels has a register for the products of the highs, and one for the mixed ones.
template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, AmxPartProducts))
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (& /*ragged_depth*/)[3] = T.depth) {
  static_assert(T.tile_rows <= kAmxRows && Vectors <= 2);
  const auto for_each_panel = [](auto visit) __attribute__((always_inline)) {
    [&]<int... V>(Sequence<int, V...>) { (visit.template operator()<V, 2 * V, 2 * V + 1>(), ...); }(Iota<Vectors>());
  };
  for_each_panel([]<int, int Highs, int Mixed>() {
    asm volatile("tilezero %%tmm%c0\n\ttilezero %%tmm%c1" : : "i"(Highs), "i"(Mixed));
  });
  for_each_slice<2 * kAmxRows>(T.depth, [&](long at, long k) __attribute__((always_inline)) {
    prefetch<2 * kAmxRows * T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
    for_each_panel([&]<int V, int Highs, int Mixed>() __attribute__((always_inline)) {
      const i32* const weights = weight.start(V) + k * kPanelWidth;
      if constexpr (V == 0) load_tile<4>(rows[0] + at, T.run.stride * sizeof(f32));
      load_tile<7>(weights + kAmxRows * kPanelWidth, sizeof(Vec));
      add_signed_products<Mixed, 4, 7>();
      load_tile<6>(weights, sizeof(Vec));
      add_signed_products<Highs, 4, 6>();
      if constexpr (V == 0) load_tile<5>(rows[0] + at + kAmxRows, T.run.stride * sizeof(f32));
      add_signed_products<Mixed, 5, 6>();
    });
  });
  for_each_panel([&]<int V, int Highs, int Mixed>() __attribute__((always_inline)) {
    Mask highs[T.tile_rows];
    Mask mixed[T.tile_rows];
    store_tile<Highs>(highs, sizeof(Mask));
    store_tile<Mixed>(mixed, sizeof(Mask));
    for (int r = 0; r < T.tile_rows; ++r)
      sums[r][V] = multiply_add(to_floats<i32>(highs[r]), 256, to_floats<i32>(mixed[r]));
  });
}
#endif

}  // namespace camber::kernels
