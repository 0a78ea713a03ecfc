// The register tile on Arm's matrix instruction, which multiplies two rows by two columns over eight signed bytes.
//
// Where a panel would have a vector of four columns at two steps of the depth, it has the first two columns at both
// steps, and then the other two.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

#ifdef __ARM_FEATURE_MATMUL_INT8
struct I8mmProducts {};

template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, I8mmProducts))
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (&ragged_depth)[3] = T.depth) {
  const Loop(&depth)[3] = T.is_ragged ? ragged_depth : T.depth;
  constexpr int kRowPairs = (T.tile_rows + 1) / 2;
  Vec blocks[kRowPairs][2 * Vectors] = {};
  for_each_slice<2>(depth, [&](long at, long k) __attribute__((always_inline)) {
    prefetch<2 * T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
    Vec activations[kRowPairs];
    CAMBER_UNROLL
    for (int p = 0; p < kRowPairs; ++p) {
      const f32* const second = rows[min(2 * p + 1, T.tile_rows - 1)];
      activations[p] = __builtin_shufflevector(read<2>(rows[2 * p] + at), read<2>(second + at), 0, 1, 2, 3);
    }
    CAMBER_UNROLL
    for (int b = 0; b < 2 * Vectors; ++b) {
      const Vec weights = weight(k + b % 2, b / 2);
      CAMBER_UNROLL
      for (int p = 0; p < kRowPairs; ++p)
        asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(blocks[p][b]) : "w"(activations[p]), "w"(weights));
    }
  });
  CAMBER_UNROLL
  for (int r = 0; r < T.tile_rows; ++r) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Vec left = blocks[r / 2][2 * v];
      const Vec right = blocks[r / 2][2 * v + 1];
      sums[r][v] = r % 2 == 0 ? __builtin_shufflevector(left, right, 0, 1, 4, 5)
                              : __builtin_shufflevector(left, right, 2, 3, 6, 7);
    }
  }
}
#endif

}  // namespace camber::kernels
