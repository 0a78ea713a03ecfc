// Rows of floats as pairs of int16, for `fast`.
#pragma once

#include "compiler/backends/cpu/kernels/products.h"

namespace camber::kernels {

// Stores the integer nearest to each value times `scale`. Adding 1.5 * 2^23 leaves it in the low bits.
CAMBER_INLINE void store_steps(i16* to, Vec values, Vec scale) {
  const auto steps =
      __builtin_convertvector(__builtin_bit_cast(Mask, multiply_add(values, scale, 0x1.8p23F)), VectorOf<i16>);
  __builtin_memcpy(to, &steps, sizeof steps);
}

// With the rounding of up to 8,192 elements, a row of this length stays within the largest int16.
inline constexpr f32 kRowLength = 32'720;

// Writes a row as int16, scaled to a length of at most kRowLength, and gives its own length. The row is padded with
// zeros to whole vectors. If it is not finite, neither is the length.
template <long Count, bool Rescaled = false>
CAMBER_INLINE f32 quantise_row(i16* to, const f32* row, f32 factor = 1) {
  constexpr long kWhole = Count / kLanes * kLanes;
  const auto scaled = [&](Vec x) { return Rescaled ? x * factor : x; };
  const Vec rest = scaled(load_padded<Count>(row, kWhole));

  Vec squares[2] = {rest * rest, 0};
  CAMBER_UNROLL_BY(Rescaled ? 1 : 4)
  for (long i = 0; i < kWhole; i += kLanes) {
    const Vec x = scaled(load(row + i));
    squares[0] = multiply_add(x, x, squares[0]);
    const Vec other = squares[1];
    squares[1] = squares[0];
    squares[0] = other;
  }
  const f32 sum = fold_lanes(squares[0] + squares[1], [](Vec a, Vec b) { return a + b; });
  if constexpr (!Rescaled) {
    // The squares of a tiny row vanish and those of a huge one overflow, so such a row is first brought nearer to 1.
    if (__builtin_expect(sum < 0x1p-80F || sum > 0x1p120F, false))
      return quantise_row<Count, true>(to, row, sum < 1 ? 0x1p84F : 0x1p-80F);
  }
  // The length must never come out short: allow for rounding in the sum, and for squares that were flushed to zero.
  const f32 length = sqrt(sum * (1 + (Count + 16) * 0x1p-23F) + Count * 0x1p-125F);

  const Vec scale = kRowLength / length;
  CAMBER_UNROLL_BY(Rescaled ? 1 : 4)
  for (long i = 0; i < kWhole; i += kLanes) store_steps(to + i, scaled(load(row + i)), scale);
  if constexpr (kWhole < Count) store_steps(to + kWhole, rest, scale);
  return Rescaled ? length / factor : length;
}

#ifdef __x86_64__
// Each row is scaled to kRowLength, and each column of the weights to a length whose product with that is under 2^31.
// No sum can then overflow, by the Cauchy-Schwarz inequality.
struct ScaledPairProducts : X86PairProducts<false> {
  using WithVnni = X86PairProducts<true>;

  template <long Count>
  CAMBER_INLINE static f32 scale_row(f32* to, const f32* row) {
    return quantise_row<Count>(reinterpret_cast<i16*>(to), row);
  }
  CAMBER_INLINE static Vec as_floats(Vec sums) { return to_floats<i32>(words_of(sums)); }
};
#endif

}  // namespace camber::kernels
