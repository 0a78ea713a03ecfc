// Matrix and matrix-vector products: rows [first, end) of one matrix, times one task's share of its columns.
//
// All take the same arguments. left(to, row) gives the start of a row: it either finds the row where it lies, or packs
// it at `to`. The column task is a number, or for run-time sizes a RaggedTask.
#pragma once

#include "compiler/backends/cpu/kernels/ragged.h"

namespace camber::kernels {

template <Tiling T, long Depth, class Products = FloatProducts, class Left, class Stored, class Epilogue>
CAMBER_INLINE void matmul(long first, long end, auto column_task, f32* scratch, Left left, const Stored* panels,
                          Epilogue epilogue) {
  const long stride = row_stride<T>(column_task);
  const f32* start = left(scratch, first);
  CAMBER_ROLLED
  for (long row = 1; row < end - first; ++row) left(scratch + row * stride, first + row);
  multiply<T, Products>(
      end - first, [&](long row) { return start + row * stride; }, panels, column_task, scratch,
      [&](Vec sums, long row, long column, auto lanes) { epilogue(sums, first + row, column, lanes); });
}

}  // namespace camber::kernels
