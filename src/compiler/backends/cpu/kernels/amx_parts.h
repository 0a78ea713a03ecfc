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
    const f32 size = max(largest_magnitude<Count>(row), 0x1p-100F);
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

// A tall tile is taken in two halves, which may share a row.
constexpr int part_rows(const Tiling& tiling) {
  return tiling.tile_rows > kAmxRows ? (tiling.tile_rows + 1) / 2 : tiling.tile_rows;
}

template <Tiling T>
struct Configuration<T, AmxPartProducts> : AmxRegisters<part_rows(T), part_rows(T)> {};

template <int Sums, int Rows, int Panel>
CAMBER_INLINE void add_signed_products() {
  asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Rows), "i"(Panel));
}

// The tile has two halves or two panels. Each has a register for the products of the highs, and one for the mixed ones.
template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, AmxPartProducts))
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (& /*ragged_depth*/)[3] = T.depth) {
  constexpr int kLower = T.tile_rows - part_rows(T);
  static_assert(Vectors == 1 || (Vectors == 2 && kLower == 0));
  const auto for_each_side = [](auto visit) __attribute__((always_inline)) {
    visit.template operator()<0, 0, 0>();
    if constexpr (kLower > 0 || Vectors > 1) visit.template operator()<2, kLower, Vectors - 1>();
  };
  for_each_side([]<int Highs, int, int>() {
    asm volatile("tilezero %%tmm%c0\n\ttilezero %%tmm%c1" : : "i"(Highs), "i"(Highs + 1));
  });
  for_each_slice<2 * kAmxRows>(T.depth, [&](long at, long k) __attribute__((always_inline)) {
    prefetch<2 * kAmxRows * T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
    for_each_side([&]<int Highs, int Row, int Panel>() __attribute__((always_inline)) {
      constexpr bool kHasNewRows = Highs == 0 || Row > 0;
      constexpr bool kHasNewPanel = Highs == 0 || Panel > 0;
      const f32* const activations = rows[0] + Row * T.run.stride + at;
      const i32* const weights = weight.start(Panel) + k * kPanelWidth;
      if constexpr (kHasNewRows) load_tile<4>(activations, T.run.stride * sizeof(f32));
      if constexpr (kHasNewPanel) load_tile<7>(weights + kAmxRows * kPanelWidth, sizeof(Vec));
      add_signed_products<Highs + 1, 4, 7>();
      if constexpr (kHasNewPanel) load_tile<6>(weights, sizeof(Vec));
      add_signed_products<Highs, 4, 6>();
      if constexpr (kHasNewRows) load_tile<5>(activations + kAmxRows, T.run.stride * sizeof(f32));
      add_signed_products<Highs + 1, 5, 6>();
    });
  });
  Mask highs[T.tile_rows][Vectors];
  Mask mixed[T.tile_rows][Vectors];
  for_each_side([&]<int Highs, int Row, int Panel>() __attribute__((always_inline)) {
    store_tile<Highs>(&highs[Row][Panel], sizeof highs[0]);
    store_tile<Highs + 1>(&mixed[Row][Panel], sizeof mixed[0]);
  });
  CAMBER_UNROLL_BY(4)
  for (int r = 0; r < T.tile_rows; ++r) {
    for (int v = 0; v < Vectors; ++v)
      sums[r][v] = multiply_add(to_floats<i32>(highs[r][v]), 256, to_floats<i32>(mixed[r][v]));
  }
}
#endif

}  // namespace camber::kernels
