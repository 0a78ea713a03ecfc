// A warp's product of one slice, 64 terms deep, of two operands in shared memory.
//
// A slice lies in panels, whose rows are eight vectors of 16 bytes. Vector v of row r is in place v ^ r % 8, which
// spreads any column over all the banks. Float16 takes one panel. Float32 takes two, so that vector v of both together
// holds the same eight terms as it does in float16. Sums are laid out as for mma.
#pragma once

#include "compiler/backends/cuda/kernels/cuda_prelude.h"

#if __CUDA_ARCH__ >= 800
namespace camber::kernels {

// Where a lane finds its terms in a set of eight rows: half of them in each turn. No two lanes of a quarter of the warp
// then share a bank.
FUNCTION int own_vector(int set, int turn) {
  const int line = thread_number() % 32 / 4;
  return (8 * set + line) * 128 + ((thread_number() % 4 * 2 + turn) ^ line) * 16;
}

template <int row_fragments, int column_fragments>
struct Float16Product {
  f32 sums[row_fragments][column_fragments][4] = {};

  FUNCTION void publish() {}
  FUNCTION void finish() {}

  FUNCTION void start(const u8* left, const u8* right) {
#pragma unroll
    for (int turn = 0; turn < 2; ++turn) {
      Vector<u32, 4> a[2 * row_fragments];
#pragma unroll
      for (int set = 0; set < 2 * row_fragments; ++set) a[set] = load<4>((const u32*)(left + own_vector(set, turn)));
#pragma unroll
      for (int column = 0; column < column_fragments; ++column) {
        const auto b = load<4>((const u32*)(right + own_vector(column, turn)));
#pragma unroll
        for (int step = 0; step < 2 * row_fragments; ++step) {
          const int row = step % row_fragments, k = step / row_fragments * 2;
          multiply_tiles(sums[row][column], a[2 * row][k], a[2 * row + 1][k], a[2 * row][k + 1], a[2 * row + 1][k + 1],
                         b[k], b[k + 1]);
        }
      }
    }
  }
};

// Eight terms, each as the 11 bits that a tensor core takes and as what is left.
struct Parts {
  f32 upper[8];
  f32 lower[8];

  template <class Stored, int panel_rows>
  FUNCTION void read(const u8* address) {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      if constexpr (sizeof(Stored) == 2) {
        upper[k] = widen(load<8>((const f16*)address)[k]);
      } else {
        const f32 whole = load<4>((const f32*)(address + k / 4 * panel_rows * 128))[k % 4];
        upper[k] = upper_part(whole);
        lower[k] = whole - upper[k];
      }
    }
  }
};

// Float32 from three products of parts, or from two if the right operand is float16, which has no lower part.
template <int row_fragments, int column_fragments, int rows, int columns, class Right>
struct Tf32Product {
  f32 sums[row_fragments][column_fragments][4] = {};

  FUNCTION void publish() {}
  FUNCTION void finish() {}

  FUNCTION void start(const u8* left, const u8* right) {
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      Parts a[2 * row_fragments];
#pragma unroll
      for (int set = 0; set < 2 * row_fragments; ++set) a[set].template read<f32, rows>(left + own_vector(set, turn));
#pragma unroll
      for (int column = 0; column < column_fragments; ++column) {
        Parts b;
        b.read<Right, columns>(right + own_vector(column, turn));
#pragma unroll
        for (int row = 0; row < row_fragments; ++row) add(sums[row][column], a[2 * row], a[2 * row + 1], b);
      }
    }
  }

  static FUNCTION void multiply(f32 (&run)[4], const f32 (&top)[8], const f32 (&bottom)[8], const f32 (&b)[8]) {
#pragma unroll
    for (int k = 0; k < 8; k += 2) multiply_tf32_tiles(run, top[k], bottom[k], top[k + 1], bottom[k + 1], b[k], b[k + 1]);
  }

  // Tensor cores round their sums towards zero, so they take only short runs, and the small products first.
  static FUNCTION void add(f32 (&sum)[4], const Parts& top, const Parts& bottom, const Parts& b) {
    f32 run[4] = {};
    multiply(run, top.lower, bottom.lower, b.upper);
    if constexpr (sizeof(Right) == 4) multiply(run, top.upper, bottom.upper, b.lower);
    // An infinite operand has no lower part. The upper parts alone then give what float32 would.
#pragma unroll
    for (f32& value : run) value = fabs(value) < (f32)kInfinity ? value : 0;
    multiply(run, top.upper, bottom.upper, b.upper);
#pragma unroll
    for (int at = 0; at < 4; ++at) sum[at] += run[at];
  }
};

#ifndef __CUDA_ARCH_FEAT_SM90_ALL
template <int row_fragments, int column_fragments>
using WarpgroupProduct = Float16Product<row_fragments, column_fragments>;
#endif

}  // namespace camber::kernels
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "compiler/backends/cuda/kernels/wgmma.h"
#endif
