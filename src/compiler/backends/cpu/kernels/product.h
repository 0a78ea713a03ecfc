// Matrix and matrix-vector products: rows [first, end) of one matrix, times one task's share of its columns.
#pragma once

#include "artifact/kernel_abi.h"
#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

// left(to, row) gives the start of a row. It either finds the row where it lies, or computes it at `to`.
// Rows that are computed lie in `staged`, T.run.stride apart.
template <Tiling T, class Left, class Stored, class Epilogue>
CAMBER_INLINE void product(long first, long end, long column_task, f32* staged, f32* widened, Left left,
                           const Stored* panels, Epilogue epilogue) {
  const f32* start = left(staged, first);
  CAMBER_ROLLED
  for (long row = 1; row < end - first; ++row) left(staged + row * T.run.stride, first + row);
  multiply<T>(
      end - first, [&](long row) { return start + row * T.run.stride; }, panels, column_task,
      reinterpret_cast<Vec*>(widened),
      [&](Vec sums, long row, long column, auto lanes) { epilogue(sums, first + row, column, lanes); });
}

#ifdef __x86_64__
// The same for rows that are in `pairs` already.
template <Tiling T, class Epilogue>
CAMBER_INLINE void multiply_pairs(long row_count, const f32* pairs, const i32* panels, long column_task, bool has_vnni,
                                  Epilogue epilogue) {
  const auto with = [&]<bool Vnni>() __attribute__((always_inline)) {
    multiply<T, PairProducts<Vnni>>(
        row_count, [&](long row) { return pairs + row * T.run.stride; }, reinterpret_cast<const f32*>(panels),
        column_task, nullptr,
        [&](Vec sums, long row, long column, auto lanes) {
          epilogue(to_floats<i32>(__builtin_bit_cast(Mask, sums)), row, column, lanes);
        });
  };
  if (kLanes >= 8 && has_vnni) return with.template operator()<true>();
  with.template operator()<false>();
}

// A product in int16. Each row is scaled to the length `longest`, and each column of the weights to a length whose
// product with that is under 2^31. No sum can then overflow, by the Cauchy-Schwarz inequality. The panels are followed
// by a float for each column: what one unit of a sum stands for, in a row of length 1.
template <Tiling T, long Depth, class Left, class Epilogue>
CAMBER_INLINE void int16_product(long first, long end, long column_task, f32* scratch, bool has_vnni, f32 longest,
                                 Left left, const i32* panels, Epilogue epilogue) {
  f32* const one_row = scratch;
  f32* const pairs = one_row + 2 * T.run.stride;
  const f32* const units = reinterpret_cast<const f32*>(panels + T.matrix_size());
  f32* const lengths = pairs + (end - first) * T.run.stride;
  CAMBER_ROLLED
  for (long row = 0; row < end - first; ++row) {
    lengths[row] =
        quantise_row<Depth>(reinterpret_cast<i16*>(pairs + row * T.run.stride), left(one_row, first + row), longest);
  }
  multiply_pairs<T>(end - first, pairs, panels, column_task, has_vnni,
                    [&](Vec sums, long row, long column, auto lanes) {
                      epilogue(sums * load(units + column) * lengths[row], first + row, column, lanes);
                    });
}

// A product of whole numbers that fit int16, whose sums fit float32. It gives the bits that product() would.
template <Tiling T, long Depth, class Left, class Epilogue>
CAMBER_INLINE void whole_product(long first, long end, long column_task, f32* scratch, bool has_vnni, Left left,
                                 const i32* panels, Epilogue epilogue) {
  f32* const one_row = scratch;
  f32* const pairs = one_row + 2 * T.run.stride;
  CAMBER_ROLLED
  for (long row = 0; row < end - first; ++row)
    narrow_row<Depth>(reinterpret_cast<i16*>(pairs + row * T.run.stride), left(one_row, first + row));
  multiply_pairs<T>(end - first, pairs, panels, column_task, has_vnni,
                    [&](Vec sums, long row, long column, auto lanes) { epilogue(sums, first + row, column, lanes); });
}
#endif

}  // namespace camber::kernels
