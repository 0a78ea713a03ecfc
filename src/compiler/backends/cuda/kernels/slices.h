// A warp's product of slices, 64 terms deep, that lie in shared memory. Sums are laid out as for mma.
//
// A slice lies in panels, whose rows are eight vectors of 16 bytes. Float16 takes one panel, and float32 two. The
// vectors of each row are permuted, so that those which a warp reads together lie in different banks.
#pragma once

#include "compiler/backends/cuda/kernels/cuda_prelude.h"

#if __CUDA_ARCH__ >= 800
namespace camber::kernels {

// Of a vector, in bytes from the start of its panel.
template <class Stored>
FUNCTION int place_in_panel(int row, int vector) {
  return row * 128 + (vector ^ (sizeof(Stored) == 2 ? row % 8 : row % 4 * 2)) * 16;
}

FUNCTION int lane_number() { return thread_number() % 32; }

// Lane 4g + t takes terms 2t and 2t + 1 of a run of eight, in row g from `first_row`.
template <int panel_rows>
FUNCTION Vector<f32, 2> read_floats(const u8* rows, int first_row, int run) {
  const int place = place_in_panel<f32>(lane_number() / 4, run % 4 * 2 + lane_number() % 4 / 2);
  return load<2>((const f32*)(rows + (run / 4 * panel_rows + first_row) * 128 + place + lane_number() % 2 * 8));
}

// 16 rows and 16 terms, as the left operand of mma.
template <class Stored, int panel_rows>
FUNCTION void read_rows(u32 (&a)[4], const u8* rows, int step) {
  if constexpr (sizeof(Stored) == 2) {
    load_matrices<false>(a, rows + place_in_panel<f16>(lane_number() % 16, 2 * step + lane_number() / 16));
  } else {
#pragma unroll
    for (int at = 0; at < 4; ++at) {
      const auto two = read_floats<panel_rows>(rows, at % 2 * 8, 2 * step + at / 2);
      a[at] = narrow_pair(two[0], two[1]);
    }
  }
}

// 16 columns and 16 terms of float16, as two right operands. A panel's rows are columns, or if `transposed` terms.
template <bool transposed>
FUNCTION void read_columns(u32 (&b)[4], const u8* panel, int step, int first_column) {
  const int lane = lane_number();
  const int place = transposed ? place_in_panel<f16>(lane % 16, first_column / 8 + lane / 16)
                               : place_in_panel<f16>(lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2);
  load_matrices<transposed>(b, panel + (transposed ? 16 * step : first_column) * 128 + place);
}

// A product may still be under way until it is finished. What was written to a slice is published before the barrier.
struct WarpProduct {
  static FUNCTION void publish() {}

  template <int fragments>
  static FUNCTION void finish(f32 (&)[fragments][4]) {}

  template <class Left, class Right, int panel_rows, int, int steps = 4, int sets, int fragments>
  static FUNCTION void start(f32 (&sums)[sets][fragments][4], const u8* left, const u8* right) {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      u32 a[sets][4];
#pragma unroll
      for (int set = 0; set < sets; ++set) read_rows<Left, panel_rows>(a[set], left + set * 16 * 128, step);
#pragma unroll
      for (int fragment = 0; fragment < fragments; fragment += 2) {
        u32 b[4];
        read_columns<false>(b, right, step, 8 * fragment);
#pragma unroll
        for (int set = 0; set < sets; ++set) multiply_two(sums[set] + fragment, a[set], b);
      }
    }
  }

  // With the left operand in registers.
  template <bool transposed, int steps, int fragments>
  static FUNCTION void start_from(f32 (&sums)[fragments][4], const u32 (&a)[steps][4], const u8* right) {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
#pragma unroll
      for (int fragment = 0; fragment < fragments; fragment += 2) {
        u32 b[4];
        read_columns<transposed>(b, right, step, 8 * fragment);
        multiply_two(sums + fragment, a[step], b);
      }
    }
  }

  static FUNCTION void multiply_two(f32 (*sums)[4], const u32 (&a)[4], const u32 (&b)[4]) {
    multiply_tiles(sums[0], a[0], a[1], a[2], a[3], b[0], b[1]);
    multiply_tiles(sums[1], a[0], a[1], a[2], a[3], b[2], b[3]);
  }
};

// Eight rows of half a slice. Each term is the 11 bits that a tensor core takes, and what is left.
struct Parts {
  f32 upper[8];
  f32 lower[8];

  template <class Stored, int panel_rows>
  FUNCTION void read(const u8* rows, int first_row, int half) {
    if constexpr (sizeof(Stored) == 2) {
      u32 pairs[4];
      const int place = place_in_panel<f16>(lane_number() % 8, 4 * half + lane_number() / 8);
      load_matrices<false>(pairs, rows + first_row * 128 + place);
#pragma unroll
      for (int k = 0; k < 8; ++k) upper[k] = widen(static_cast<f16>(pairs[k / 2] >> k % 2 * 16));
    } else {
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const f32 whole = read_floats<panel_rows>(rows + half * panel_rows * 128, first_row, k / 2)[k % 2];
        upper[k] = upper_part(whole);
        lower[k] = whole - upper[k];
      }
    }
  }
};

// Float32 from three products of parts, or from two if the right operand is float16, which has no lower part. Infinity
// has no parts, and makes a sum NaN.
struct Tf32Product : WarpProduct {
  template <class Left, class Right, int panel_rows, int panel_columns, int sets, int fragments>
  static FUNCTION void start(f32 (&sums)[sets][fragments][4], const u8* left, const u8* right) {
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      Parts a[2 * sets];
#pragma unroll
      for (int set = 0; set < 2 * sets; ++set) a[set].template read<Left, panel_rows>(left, 8 * set, half);
#pragma unroll
      for (int fragment = 0; fragment < fragments; ++fragment) {
        Parts b;
        b.read<Right, panel_columns>(right, 8 * fragment, half);
#pragma unroll
        for (int set = 0; set < sets; ++set) add<Right>(sums[set][fragment], a[2 * set], a[2 * set + 1], b);
      }
    }
  }

  static FUNCTION void multiply(f32 (&run)[4], const f32 (&top)[8], const f32 (&bottom)[8], const f32 (&b)[8]) {
#pragma unroll
    for (int k = 0; k < 8; k += 2)
      multiply_tf32_tiles(run, top[k], bottom[k], top[k + 1], bottom[k + 1], b[k], b[k + 1]);
  }

  // Tensor cores round their sums towards zero, so they take only short runs, and the small products first.
  template <class Right>
  static FUNCTION void add(f32 (&sum)[4], const Parts& top, const Parts& bottom, const Parts& b) {
    f32 run[4] = {};
    multiply(run, top.lower, bottom.lower, b.upper);
    if constexpr (sizeof(Right) == 4) multiply(run, top.upper, bottom.upper, b.lower);
    multiply(run, top.upper, bottom.upper, b.upper);
#pragma unroll
    for (int at = 0; at < 4; ++at) sum[at] += run[at];
  }
};

#ifndef __CUDA_ARCH_FEAT_SM90_ALL
using WarpgroupProduct = WarpProduct;
#endif

}  // namespace camber::kernels
#endif
