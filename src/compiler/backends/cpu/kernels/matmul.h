// Matrix and matrix-vector products: rows [first, end) of one matrix, times one task's share of its columns.
//
// All take the same arguments. left(to, row) gives the start of a row: it either finds the row where it lies, or packs
// it at `to`. The column task is a number, or for run-time sizes a RaggedTask.
#pragma once

#include "artifact/kernel_abi.h"
#include "compiler/backends/cpu/kernels/pairs.h"
#include "compiler/backends/cpu/kernels/ragged.h"

namespace camber::kernels {

template <Tiling T, long Depth, class Products = FloatProducts, class Left, class Stored, class Epilogue>
CAMBER_INLINE void matmul(long first, long end, auto column_task, f32* scratch, const abi::Host* /*host*/, Left left,
                          const Stored* panels, Epilogue epilogue) {
  const long stride = row_stride<T>(column_task);
  const f32* start = left(scratch, first);
  CAMBER_ROLLED
  for (long row = 1; row < end - first; ++row) left(scratch + row * stride, first + row);
  multiply<T, Products>(
      end - first, [&](long row) { return start + row * stride; }, panels, column_task, scratch,
      [&](Vec sums, long row, long column, auto lanes) { epilogue(sums, first + row, column, lanes); });
}

#ifdef __x86_64__
// For rows that are in `pairs` already.
template <Tiling T, class Epilogue>
CAMBER_INLINE void multiply_pairs(long row_count, f32* pairs, const i32* panels, auto column_task,
                                  const abi::Host* host, Epilogue epilogue) {
  const auto with = [&]<bool Vnni>() __attribute__((always_inline)) {
    multiply<T, X86PairProducts<Vnni>>(
        row_count, [&](long row) { return pairs + row * T.run.stride; }, panels, column_task, pairs,
        [&](Vec sums, long row, long column, auto lanes) {
          epilogue(to_floats<i32>(words_of(sums)), row, column, lanes);
        });
  };
  if (kLanes >= 8 && (kLanes == 16 ? host->has_avx512_vnni : host->has_avx_vnni))
    return with.template operator()<true>();
  with.template operator()<false>();
}

// Each row is scaled to kRowLength, and each column of the weights to a length whose product with that is under 2^31.
// No sum can then overflow, by the Cauchy-Schwarz inequality. The panels are followed by a float for each column: what
// one unit of a sum stands for, in a row of length 1.
template <Tiling T, long Depth, class Left, class Epilogue>
CAMBER_INLINE void int16_matmul(long first, long end, auto column_task, f32* scratch, const abi::Host* host, Left left,
                                const i32* panels, Epilogue epilogue) {
  const f32* const units = reinterpret_cast<const f32*>(panels + T.matrix_size());
  f32* const pairs = scratch + 2 * T.run.stride;
  f32* const lengths = pairs + (end - first) * T.run.stride;
  CAMBER_ROLLED
  for (long row = 0; row < end - first; ++row)
    lengths[row] = quantise_row<Depth>(reinterpret_cast<i16*>(pairs + row * T.run.stride), left(scratch, first + row));
  multiply_pairs<T>(end - first, pairs, panels, column_task, host, [&](Vec sums, long row, long column, auto lanes) {
    epilogue(sums * load(units + column) * lengths[row], first + row, column, lanes);
  });
}
#endif

}  // namespace camber::kernels
