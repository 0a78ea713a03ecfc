// 3x3 convolution by Winograd's F(4x4, 3x3): each 4x4 patch of outputs takes 36 products in place of 144.
//
// The polynomials are evaluated at 0, +-a, +-b and infinity. Patches of the input are transformed, each of the 36
// positions is one matrix product over the channels, and the sums are transformed back.
//
// A quantised layer takes the points 1 and 2, for which every transform is on whole numbers and so exact. Its inputs
// are pairs of int16, which grow at most a hundredfold. Its sums are int32 and may wrap; the results must be under
// 2^25.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

struct Winograd {
  Tiling tiling;  // of one position's product
  long height;    // of the output
  long width;
  long row_pitch;     // floats from one packed row to the next
  long input_plane;   // floats from one position's transformed inputs to the next's
  long output_pitch;  // floats from one patch's sums to the next's
  long output_plane;
  f32 a;
  f32 b;
  bool is_exact;

  constexpr long patches_across() const { return (width + 3) / 4; }
};

template <class V>
CAMBER_INLINE V scaled(V value, f32 factor) {
  return value * static_cast<__remove_cvref(decltype(value[0]))>(factor);
}

template <class V>
CAMBER_INLINE V scaled_sum(V value, f32 factor, V other) {
  if constexpr (__is_same(V, Vec)) {
    return multiply_add(value, factor, other);
  } else {
    return scaled(value, factor) + other;
  }
}

// A result from 576 times itself, of which only the low 32 bits are known. Nine has an inverse modulo 2^32.
CAMBER_INLINE Vec unscaled(Mask sums) { return bits_of(sums * 0x38e38e39 >> 6); }
CAMBER_INLINE Vec unscaled(Vec sums) { return sums; }

template <Winograd W, class V>
CAMBER_INLINE void transform_inputs(auto in, auto out) {
  constexpr f32 kA2 = W.a * W.a;
  constexpr f32 kB2 = W.b * W.b;
  const V d[6] = {in(0), in(1), in(2), in(3), in(4), in(5)};
  const V even_a = scaled_sum(d[2], -kB2, d[4]);
  const V odd_a = scaled_sum(d[1], -kB2, d[3]);
  const V even_b = scaled_sum(d[2], -kA2, d[4]);
  const V odd_b = scaled_sum(d[1], -kA2, d[3]);
  out(0, scaled_sum(d[0], kA2 * kB2, scaled_sum(d[2], -kA2 - kB2, d[4])));
  out(1, scaled_sum(odd_a, W.a, even_a));
  out(2, scaled_sum(odd_a, -W.a, even_a));
  out(3, scaled_sum(odd_b, W.b, even_b));
  out(4, scaled_sum(odd_b, -W.b, even_b));
  out(5, scaled_sum(d[1], kA2 * kB2, scaled_sum(d[3], -kA2 - kB2, d[5])));
}

template <Winograd W, class V>
CAMBER_INLINE void transform_sums(auto in, auto out) {
  const V m[6] = {in(0), in(1), in(2), in(3), in(4), in(5)};
  const V even_a = m[1] + m[2];
  const V odd_a = m[1] - m[2];
  const V even_b = m[3] + m[4];
  const V odd_b = m[3] - m[4];
  out(0, m[0] + even_a + even_b);
  out(1, scaled_sum(odd_a, W.a, scaled(odd_b, W.b)));
  out(2, scaled_sum(even_a, W.a * W.a, scaled(even_b, W.b * W.b)));
  out(3, scaled_sum(odd_a, W.a * W.a * W.a, scaled_sum(odd_b, W.b * W.b * W.b, scaled(m[5], W.is_exact ? 24 : 1))));
}

template <Winograd W>
CAMBER_INLINE void transform_patch(f32* to, const f32* corner) {
  constexpr long kChannels = W.tiling.depth_count();
  using V = __typeof__(__builtin_choose_expr(W.is_exact, VectorOf<i16, 2 * kLanes>(), Vec()));
  V half_done[6][6];
  CAMBER_UNROLL
  for (int x = 0; x < 6; ++x) {
    transform_inputs<W, V>([&](int y) { return __builtin_bit_cast(V, load(corner + y * W.row_pitch + x * kChannels)); },
                           [&](int y, V v) { half_done[y][x] = v; });
  }
  CAMBER_UNROLL
  for (int y = 0; y < 6; ++y) {
    transform_inputs<W, V>([&](int x) { return half_done[y][x]; },
                           [&](int x, V v) { store(to + (6 * y + x) * W.input_plane, __builtin_bit_cast(Vec, v)); });
  }
}

// Calls finish(y, x, sums) for the patch's outputs that lie inside the first `rows` rows and `columns` columns.
template <Winograd W>
CAMBER_INLINE void finish_patch(const f32* sums, long rows, long columns, auto finish) {
  using V = __typeof__(__builtin_choose_expr(W.is_exact, Mask(), Vec()));
  V half_done[4][6];
  CAMBER_UNROLL
  for (int x = 0; x < 6; ++x) {
    transform_sums<W, V>([&](int y) { return __builtin_bit_cast(V, load(sums + (6 * y + x) * W.output_plane)); },
                         [&](int y, V v) { half_done[y][x] = v; });
  }
  CAMBER_ROLLED
  for (long y = 0; y < min(rows, 4L); ++y) {
    transform_sums<W, V>([&](int x) { return half_done[y][x]; },
                         [&](int x, V v) __attribute__((always_inline)) {
                           if (W.width % 4 == 0 || x < columns) finish(y, x, unscaled(v));
                         });
  }
}

// Rows of patches [top, bottom) of one image, for one task's share of the channels. `pack_row` is as for convolution(),
// and `is_transformed` says that the last task in this scratch had the same rows.
template <Winograd W, class Products = FloatProducts, class Stored, class PackRow, class Epilogue>
CAMBER_INLINE void winograd(long image, long top, long bottom, long column_task, bool is_transformed, f32* scratch,
                            const Stored* weights, PackRow pack_row, Epilogue epilogue) {
  constexpr Tiling kTiling = W.tiling;
  constexpr long kAcross = W.patches_across();
  f32* const inputs = scratch;
  f32* const sums = inputs + 36 * W.input_plane;
  f32* const packed = sums;  // done with before the first sum is stored
  const long patches = (bottom - top) * kAcross;

  CAMBER_ROLLED
  for (long y = 0; y < 4 * (bottom - top) + 2; ++y) pack_row(packed + y * W.row_pitch, image, 0, 4 * top + y);
  CAMBER_ROLLED
  for (u64 patch = 0; patch < patches && !is_transformed; ++patch) {
    const f32* corner = packed + patch / kAcross * 4 * W.row_pitch + patch % kAcross * 4 * kTiling.depth_count();
    CAMBER_ROLLED
    for (long channel = 0; channel < kTiling.depth_count(); channel += kLanes) {
      transform_patch<W>(inputs + patch * kTiling.run.stride + channel, corner + channel);
    }
  }

  const long first_column = kTiling.first_block(column_task) * kTiling.block_width();
  const long end_column = min(kTiling.first_block(column_task + 1) * kTiling.block_width(), kTiling.columns);
  CAMBER_ROLLED
  for (long position = 0; position < 36; ++position) {
    multiply<kTiling, Products>(
        patches, [&](long patch) { return inputs + position * W.input_plane + patch * kTiling.run.stride; },
        weights + position * kTiling.matrix_size(), column_task, scratch,
        [&](Vec v, long patch, long column, auto /*lanes*/) {
          store(sums + position * W.output_plane + patch * W.output_pitch + column - first_column, v);
        });
  }

  CAMBER_ROLLED
  for (u64 patch = 0; patch < patches; ++patch) {
    const long patch_y = 4 * (top + patch / kAcross);
    const long patch_x = 4 * (patch % kAcross);
    for_each_vector<kTiling.columns>(
        first_column, end_column, [&](long column, auto lanes) __attribute__((always_inline)) {
          finish_patch<W>(sums + patch * W.output_pitch + column - first_column, W.height - patch_y, W.width - patch_x,
                          [&](long y, long x, Vec v) {
                            epilogue(v, (image * W.height + patch_y + y) * W.width + patch_x + x, column, lanes);
                          });
        });
  }
}

}  // namespace camber::kernels
