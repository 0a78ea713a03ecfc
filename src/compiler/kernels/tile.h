// The register tile at the heart of products and dense convolutions: a few rows times a few vectors of columns.
//
// Activations are broadcast from where they lie. Weights come from panels of 16 columns, each one stream along the
// depth.
#pragma once

#include "compiler/kernels/vector.h"

namespace camber::kernels {

inline constexpr long kPanelWidth = 16;

struct Loop {
  long count = 1;
  long stride = 0;
};

struct Tiling {
  long columns;
  Loop depth[3];  // from a row's start to each of its activations, outermost first
  int tile_rows;
  int tile_vectors;
  long column_tasks;
  bool widen_once;     // the first tile of a block keeps its float16 weights, widened, for the others
  long prefetch_step;  // bytes of the next block's weights to ask for at each step of depth

  constexpr long depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
  constexpr long panel_size() const { return depth_count() * kPanelWidth; }
  constexpr long matrix_size() const { return (columns + kPanelWidth - 1) / kPanelWidth * panel_size(); }
};

// `weight(k, v)` gives vector v of the weights at depth k.
template <Tiling T, int Vectors, class Weight>
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming) {
  Vec tile[T.tile_rows][Vectors];
  CAMBER_UNROLL
  for (int r = 0; r < T.tile_rows; ++r) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) tile[r][v] = 0;
  }
  long k = 0;
  CAMBER_ROLLED
  for (long outer = 0; outer < T.depth[0].count; ++outer) {
    CAMBER_ROLLED
    for (long middle = 0; middle < T.depth[1].count; ++middle) {
      CAMBER_UNROLL_BY(2)
      for (long inner = 0; inner < T.depth[2].count; ++inner, ++k) {
        const long at = outer * T.depth[0].stride + middle * T.depth[1].stride + inner * T.depth[2].stride;
        if constexpr (T.prefetch_step > 0) __builtin_prefetch(upcoming + k * T.prefetch_step, 0, 2);
        Vec weights[Vectors];
        CAMBER_UNROLL
        for (int v = 0; v < Vectors; ++v) weights[v] = weight(k, v);
        CAMBER_UNROLL
        for (int r = 0; r < T.tile_rows; ++r) {
          const Vec activation = rows[r][at];
          CAMBER_UNROLL
          for (int v = 0; v < Vectors; ++v) tile[r][v] = multiply_add(activation, weights[v], tile[r][v]);
        }
      }
    }
  }
  CAMBER_UNROLL
  for (int r = 0; r < T.tile_rows; ++r) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = tile[r][v];
  }
}

template <Tiling T, long Columns, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply_block(long row_count, RowStart row_start, const Stored* panels, long first_column,
                                  Vec* widened, Epilogue epilogue) {
  constexpr int kWhole = Columns / kLanes;
  constexpr int kVectors = (Columns + kLanes - 1) / kLanes;
  const auto column_start = [&](u64 column) {
    return panels + column / kPanelWidth * T.panel_size() + column % kPanelWidth;
  };
  const auto stored = [&](long k, int v) { return load(column_start(first_column + v * kLanes) + k * kPanelWidth); };
  // Past the last block lie the next layer's weights, which are as welcome.
  const char* upcoming = reinterpret_cast<const char*>(column_start(first_column + kVectors * kLanes));

  CAMBER_ROLLED
  for (long done = 0; done < row_count; done += T.tile_rows) {
    // The last tile steps back over rows that are done, so that there is only one kind of tile.
    const long first_row = done + T.tile_rows <= row_count ? done : row_count - T.tile_rows;
    const f32* rows[T.tile_rows];
    CAMBER_UNROLL
    for (int r = 0; r < T.tile_rows; ++r) rows[r] = row_start(first_row + r);

    Vec sums[T.tile_rows][kVectors];
    if constexpr (!T.widen_once) {
      accumulate<T>(sums, rows, stored, upcoming);
    } else if (done == 0) {
      accumulate<T>(sums, rows, [&](long k, int v) { return widened[k * kVectors + v] = stored(k, v); }, upcoming);
    } else {
      accumulate<T>(sums, rows, [&](long k, int v) { return widened[k * kVectors + v]; }, upcoming);
    }
    upcoming += T.depth_count() * T.prefetch_step;

    CAMBER_ROLLED
    for (long r = done - first_row; r < T.tile_rows; ++r) {
      if constexpr (kWhole > 0) {
        CAMBER_UNROLL
        for (int v = 0; v < kWhole; ++v) {
          epilogue(sums[r][v], first_row + r, first_column + v * kLanes, Lanes<kLanes>());
        }
      }
      if constexpr (kWhole < kVectors) {
        epilogue(sums[r][kWhole], first_row + r, first_column + kWhole * kLanes, Lanes<Columns % kLanes>());
      }
    }
  }
}

// Multiplies at least a tile's worth of rows by one task's share of the columns.
// Calls epilogue(sums, row, column, lanes) for each vector of results.
template <Tiling T, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply(long row_count, RowStart row_start, const Stored* panels, long column_task, Vec* widened,
                            Epilogue epilogue) {
  constexpr long kWidth = T.tile_vectors * kLanes;
  constexpr long kBlocks = (T.columns + kWidth - 1) / kWidth;
  const long end = share(kBlocks, column_task + 1, T.column_tasks);
  CAMBER_ROLLED
  for (long block = share(kBlocks, column_task, T.column_tasks); block < end; ++block) {
    if constexpr (T.columns % kWidth != 0) {
      if (block == kBlocks - 1) {
        return multiply_block<T, T.columns % kWidth>(row_count, row_start, panels, (kBlocks - 1) * kWidth, widened,
                                                     epilogue);
      }
    }
    if constexpr (T.columns >= kWidth)
      multiply_block<T, kWidth>(row_count, row_start, panels, block * kWidth, widened, epilogue);
  }
}

}  // namespace camber::kernels
