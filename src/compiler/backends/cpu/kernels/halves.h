// The register tile on Arm's float16 arithmetic, for `fast`.
//
// A long sum in float16 would lose too much. So each eight terms are summed apart, those sums are added up over a short
// run, and the runs are added in float32. Both operands are scaled to under 16, so that no run can overflow.
//
// Where a panel would have two vectors of words, it has their eight columns at one term and then at the next.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
inline constexpr int kHalfLanes = 2 * kLanes;

using Halves = VectorOf<_Float16, kHalfLanes>;

struct HalfProducts {
  struct Widened {};  // the same weights, times floats

  // Of the largest magnitude. Anything less is close to denormal once it is scaled.
  static constexpr f32 kFaintest = 0x1p-16F;

  // A power of two, so that scaling rounds nothing.
  CAMBER_INLINE static f32 size_for(f32 largest) {
    return __builtin_bit_cast(f32, __builtin_bit_cast(i32, max(largest, 0x1p-120F)) & 0x7f800000) / 8;
  }

  CAMBER_INLINE static Vec scaled(Vec first, Vec second, f32 scale) {
    const auto floats = __builtin_shufflevector(first * scale, second * scale, 0, 1, 2, 3, 4, 5, 6, 7);
    return __builtin_bit_cast(Vec, __builtin_convertvector(floats, Halves));
  }

  template <long Count>
  CAMBER_INLINE static f32 scale_row(f32* to, const f32* row) {
    constexpr long kWhole = Count / kHalfLanes * kHalfLanes;
    const f32 size = size_for(largest_magnitude<Count>(row));
    for (long i = 0; i < kWhole; i += kHalfLanes)
      store(to + i / 2, scaled(load(row + i), load(row + i + kLanes), 1 / size));
    if constexpr (kWhole < Count)
      store(to + kWhole / 2,
            scaled(load_padded<Count>(row, kWhole), load_padded<Count>(row, kWhole + kLanes), 1 / size));
    return size;
  }

  CAMBER_INLINE static Vec as_floats(Vec sums) { return sums; }
};

template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, HalfProducts))
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (&ragged_depth)[3] = T.depth) {
  constexpr int kRegisters = (Vectors + 1) / 2;
  constexpr long kRunWords = T.tile_rows == 1 ? 16 : 48;  // a single row waits on memory, so shorter runs cost nothing
  constexpr bool kInRuns = T.depth_count() > kRunWords;
  Halves run[T.tile_rows][kRegisters] = {};
  const auto end_run = [&]() __attribute__((always_inline)) {
    CAMBER_UNROLL
    for (int r = 0; r < T.tile_rows; ++r) {
      CAMBER_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Halves both = run[r][v / 2];
        const Vec part = __builtin_convertvector(v % 2 == 0 ? both.lo : both.hi, Vec);
        sums[r][v] = kInRuns ? sums[r][v] + part : part;
      }
      __builtin_memset(run[r], 0, sizeof run[r]);
    }
  };
  if constexpr (kInRuns) {
    __builtin_memset(sums, 0, sizeof sums);
    asm("" : : "r"(sums) : "memory");  // they stay there, which leaves the registers to the runs
  }
  long left_in_run = kRunWords;
  for_each_slice<kLanes>(T.is_ragged ? ragged_depth : T.depth, [&](long at, long k) __attribute__((always_inline)) {
#pragma clang fp contract(on)
    prefetch<kLanes * T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
    Halves activations[T.tile_rows];
    CAMBER_UNROLL
    for (int r = 0; r < T.tile_rows; ++r) activations[r] = __builtin_bit_cast(Halves, load(rows[r] + at));
    CAMBER_UNROLL
    for (int h = 0; h < kRegisters; ++h) {
      Halves parts[T.tile_rows];
      CAMBER_UNROLL
      for (int term = 0; term < kHalfLanes; ++term) {
        const i32* const word = weight.start(2 * h) + (k + term / 2) * kPanelWidth + term % 2 * kLanes;
        const auto weights = __builtin_bit_cast(Halves, load_weights(word));
        CAMBER_UNROLL
        for (int r = 0; r < T.tile_rows; ++r)
          parts[r] = term == 0 ? weights * activations[r][0] : weights * activations[r][term] + parts[r];
      }
      CAMBER_UNROLL
      for (int r = 0; r < T.tile_rows; ++r) run[r][h] += parts[r];
    }
    if (kInRuns && __builtin_expect((left_in_run -= kLanes) == 0, false)) {
      end_run();
      left_in_run = kRunWords;
    }
  });
  end_run();
}

template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, HalfProducts::Widened) && Vectors <= 2)
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* /*upcoming*/) {
  __builtin_memset(sums, 0, sizeof sums);
  for_each_slice<1>(T.depth, [&](long at, long k) __attribute__((always_inline)) {
    CAMBER_UNROLL
    for (int term = 0; term < 2; ++term) {
      const auto both = __builtin_bit_cast(Halves, load_weights(weight.start(0) + k * kPanelWidth + term * kLanes));
      CAMBER_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vec weights = __builtin_convertvector(v == 0 ? both.lo : both.hi, Vec);
        CAMBER_UNROLL
        for (int r = 0; r < T.tile_rows; ++r) sums[r][v] = multiply_add(weights, rows[r][2 * at + term], sums[r][v]);
      }
    }
  });
}
#endif

}  // namespace camber::kernels
