// The register tile for run-time sizes. Each row has a pointer of its own, so a tile takes any rows, and those past the
// last repeat it. A second, shorter tile leaves few of them idle.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

// One task's share of the columns, and the loops as the step's sizes make them.
struct RaggedTask {
  long number;
  long among;
  long columns;
  Loop depth[3];
  long row_stride;

  long depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
};

template <Tiling T>
CAMBER_INLINE long row_stride(long /*column_task*/) {
  return T.run.stride;
}
template <Tiling T>
CAMBER_INLINE long row_stride(const RaggedTask& task) {
  return task.row_stride;
}

template <Tiling T>
CAMBER_INLINE Blocks blocks_of(const RaggedTask& task) {
  const long blocks = (task.columns + T.block_width() - 1) / T.block_width();
  return {share(blocks, task.number, task.among), share(blocks, task.number + 1, task.among)};
}

// A matrix unit keeps the one height that it was configured for.
constexpr Tiling shortened(Tiling tiling) {
  if (tiling.run.count > 0) return tiling;
  tiling.tile_rows -= tiling.tile_rows / 3;
  tiling.finish_in_registers = false;
  return tiling;
}

// `finish(sums, row)` is given the vectors of one row.
template <Tiling T, class Products, int Vectors, class RowStart, class Weight, class Finish>
CAMBER_INLINE void multiply_rows(long first, long count, RowStart row_start, Weight weight, const char* upcoming,
                                 const RaggedTask& task, Finish finish) {
  const f32* rows[T.tile_rows];
  CAMBER_UNROLL
  for (long r = 0; r < T.tile_rows; ++r) rows[r] = opaque(row_start(first + min(r, count - 1)));
  Vec sums[T.tile_rows][Vectors];
  accumulate<T, Products>(sums, rows, weight, upcoming, task.depth);
  if constexpr (T.trailer_size > 0) add_excess<T, Products>(sums, rows, weight, task.depth);
  if constexpr (T.finish_in_registers) {
    CAMBER_UNROLL
    for (long r = 0; r < T.tile_rows; ++r) {
      if (r < count) finish(sums[r], first + r);
    }
  } else {
    CAMBER_UNROLL_BY(Vectors < 3 ? 2 : 1)
    for (long r = 0; r < count; ++r) finish(sums[r], first + r);
  }
}

template <Tiling T, class Products, long Columns, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply_ragged_block(long row_count, RowStart row_start, const Stored* panels, long first_column,
                                         const RaggedTask& task, Vec* widened, Epilogue epilogue) {
  constexpr int kVectors = (Columns + kLanes - 1) / kLanes;
  constexpr Tiling kShort = shortened(T);
  // Spelled out here: with a shared helper, clang spills the sums of a 5x5 tile, which leaves one register free.
  const auto column_start = [&](u64 column) {
    return panels + column / kPanelWidth * (task.depth_count() * kPanelWidth + T.trailer_size) + column % kPanelWidth;
  };
  const Stored* starts[kVectors];
  CAMBER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const long column = first_column + v * kLanes;
    starts[v] = column_start(T.columns_vary && column >= task.columns ? first_column : column);
  }
  const StoredWeights stored([&](int v) { return starts[v]; });
  const auto finish = [&](const Vec(&sums)[kVectors], long row) __attribute__((always_inline)) {
    CAMBER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const long column = first_column + v * kLanes;
      if (T.columns_vary ? column + kLanes <= task.columns : v < Columns / kLanes) {
        epilogue(sums[v], row, column, Lanes<(T.columns < kLanes ? T.columns : kLanes)>());
      } else if constexpr (T.columns_vary) {
        if (column < task.columns) epilogue(sums[v], row, column, SomeLanes{task.columns - column});
      } else if constexpr (Columns % kLanes != 0) {
        epilogue(sums[v], row, column, Lanes<Columns % kLanes>());
      }
    }
  };
  const auto is_short = [&](long rows_left) {
    return kShort.tile_rows < T.tile_rows &&
           (rows_left <= kShort.tile_rows || (rows_left > T.tile_rows && rows_left <= 2 * kShort.tile_rows));
  };
  if (T.widen_once && !is_short(row_count)) {
    for (long k = 0; k < task.depth_count(); ++k) {
      CAMBER_UNROLL
      for (int v = 0; v < kVectors; ++v) widened[k * kVectors + v] = stored(k, v);
    }
  }
  const auto tall_weight =
      __builtin_choose_expr(T.widen_once, [&](long k, int v) { return widened[k * kVectors + v]; }, stored);

  // The tiles ask for the next block's weights in turn, and then go on asking for its end.
  const char* upcoming = reinterpret_cast<const char*>(column_start(first_column + kVectors * kLanes));
  const long asked_for = task.depth_count() * T.prefetch_bytes;
  const char* const last = upcoming + task.depth_count() * kVectors * kLanes * sizeof(Stored) - asked_for;
  long done = 0;
  CAMBER_ROLLED
  for (; done < row_count && !is_short(row_count - done); done += T.tile_rows) {
    multiply_rows<T, Products, kVectors>(done, min<long>(row_count - done, T.tile_rows), row_start, tall_weight,
                                         upcoming, task, finish);
    if (upcoming < last) upcoming += asked_for;
  }
  if constexpr (kShort.tile_rows < T.tile_rows) {
    CAMBER_ROLLED
    for (; done < row_count; done += kShort.tile_rows, upcoming += asked_for)
      multiply_rows<kShort, Products, kVectors>(done, min<long>(row_count - done, kShort.tile_rows), row_start, stored,
                                                upcoming, task, finish);
  }
}

// As for constant sizes, but with any number of rows, and each result is finished once.
template <Tiling T, class Products = FloatProducts, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply(long row_count, RowStart row_start, const Stored* panels, const RaggedTask& task,
                            f32* scratch, Epilogue epilogue) {
  Vec* const widened = reinterpret_cast<Vec*>(scratch + T.widened_at);
  [[maybe_unused]] const Configuration<T, Products> configuration;
  for_each_block<T>(blocks_of<T>(task), [&]<long Columns>(long first_column) __attribute__((always_inline)) {
    multiply_ragged_block<T, Products, Columns>(row_count, row_start, panels, first_column, task, widened, epilogue);
  });
}

}  // namespace camber::kernels
