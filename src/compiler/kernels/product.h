// Matrix and matrix-vector products. A task is one band of one matrix's rows, times a share of its columns.
#pragma once

#include "compiler/kernels/tile.h"

namespace camber::kernels {

struct Product {
  Tiling tiling;
  long rows;
  long bands;
  long row_stride;
  bool staged;          // rows are computed into scratch, rather than read where they lie
  long widened_offset;  // in floats, within scratch
};

// If the rows are staged, left(to, matrix, row) writes one. Otherwise left(matrix) gives the first.
// right(matrix) gives the panels. The epilogue's rows count on through all the matrices.
template <Product P, class Left, class Right, class Epilogue>
CAMBER_INLINE void product(long task, f32* scratch, Left left, Right right, Epilogue epilogue) {
  constexpr Tiling kTiling = P.tiling;
  constexpr long kWholeTiles = P.rows / kTiling.tile_rows;
  const long band = task / kTiling.column_tasks % P.bands;
  const long matrix = task / kTiling.column_tasks / P.bands;
  const long first = share(kWholeTiles, band, P.bands) * kTiling.tile_rows;
  const long end = band == P.bands - 1 ? P.rows : share(kWholeTiles, band + 1, P.bands) * kTiling.tile_rows;

  const f32* start = scratch;
  if constexpr (P.staged) {
    CAMBER_ROLLED
    for (long row = first; row < end; ++row) left(scratch + (row - first) * P.row_stride, matrix, row);
  } else {
    start = left(matrix) + first * P.row_stride;
  }
  multiply<kTiling>(
      end - first, [&](long row) { return start + row * P.row_stride; }, right(matrix), task % kTiling.column_tasks,
      reinterpret_cast<Vec*>(scratch + P.widened_offset),
      [&](Vec sums, long row, long column, auto lanes) {
        epilogue(sums, matrix * P.rows + first + row, column, lanes);
      });
}

}  // namespace camber::kernels
