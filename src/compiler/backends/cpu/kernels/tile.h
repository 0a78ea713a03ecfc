// The register tile at the heart of matmuls and dense convolutions: a few rows times a few vectors of columns.
//
// Activations are broadcast from where they lie. Weights come from panels of 16 columns, each one stream along the
// depth. A word of two int16 or four bytes takes the place of a float, so the same loops serve all; see products.h.
#pragma once

#include "compiler/backends/cpu/kernels/products.h"

namespace camber::kernels {

inline constexpr long kPanelWidth = 16;

struct Loop {
  long count = 1;
  long stride = 0;
};

struct Tiling {
  long columns;
  Loop depth[3];  // from a row's start to each of its activations, outermost first
  Loop run;       // rows that lie a constant stride apart, which no tile then crosses; a count of 0 if none do
  int tile_rows;
  int tile_vectors;
  long column_tasks;
  bool widen_once;           // the first tile of a block keeps its float16 weights, widened, for the others
  long widened_at;           // where in scratch it keeps them, in floats
  long prefetch_bytes;       // bytes of the next block's weights to ask for at each step of depth
  bool finish_in_registers;  // the epilogue is unrolled over the whole tile
  bool is_ragged;  // a step's sizes decide the rows, and perhaps the loops, of which these are then the bounds
  bool columns_vary;
  long trailer_size;  // words that follow each panel; see add_excess()

  constexpr long depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
  // A few lines are asked for before a tile, which leaves the load ports of its loop to the activations.
  constexpr bool prefetches_at_once() const { return prefetch_bytes * depth_count() <= 8 * 64; }
  constexpr long panel_size() const { return depth_count() * kPanelWidth + trailer_size; }
  constexpr long matrix_size() const { return (columns + kPanelWidth - 1) / kPanelWidth * panel_size(); }
  constexpr long block_width() const { return tile_vectors * kLanes; }
  constexpr long first_block(long task) const {
    return share((columns + block_width() - 1) / block_width(), task, column_tasks);
  }
};

// An activation, for every lane. NEON multiplies by a single lane for nothing, but clang would rather broadcast it as
// it loads, which takes a multiply-add's turn.
CAMBER_INLINE Vec factor(f32 activation) {
#ifdef __aarch64__
  asm("" : "+w"(activation));
#endif
  return activation;
}

// Of a long loop over the depth. On NEON, clang interleaves the steps, and a large tile has no registers for that.
constexpr int steps_at_once([[maybe_unused]] int tile_size) {
#ifdef __aarch64__
  if (tile_size > 20) return 1;
#endif
  return 2;
}

// Hides where a pointer came from. clang would otherwise keep the activations that neighbouring windows share, and
// spill sums to do so, and would index each load, which costs Intel's cores a second micro-operation.
CAMBER_INLINE const f32* opaque(const f32* pointer) {
#ifdef __x86_64__
  asm("" : "+r"(pointer));
#endif
  return pointer;
}

// Keeps the loads of one step from rising into the last, where a tile that fills sixteen registers would spill for
// them.
template <int Rows, int Vectors>
CAMBER_INLINE void separate_steps() {
#ifdef __x86_64__
  if constexpr (kLanes < 16 && (Rows + 1) * Vectors + 1 >= 16) asm volatile("" ::: "memory");
#endif
}

template <long Bytes>
CAMBER_INLINE void prefetch(const char* start) {
  CAMBER_UNROLL
  for (long line = 0; line < Bytes; line += 64) __builtin_prefetch(start + line, 0, 2);
}

// The weights of a block, where they lie. `start(v)` is the address of vector v at the first depth.
template <class Start>
struct StoredWeights {
  CAMBER_INLINE explicit StoredWeights(Start start_of_vector) : start(start_of_vector) {}
  CAMBER_INLINE Vec operator()(long k, int v) const { return load_weights(start(v) + k * kPanelWidth); }

  Start start;
};

// `weight(k, v)` gives vector v of the weights at depth k. Matrix instructions have overloads of their own.
template <Tiling T, class Products, int Vectors, class Weight>
  requires requires { &Products::add; }
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (&ragged_depth)[3] = T.depth) {
  const Loop(&depth)[3] = T.is_ragged ? ragged_depth : T.depth;
  // Short loops would spend their time on branches.
  constexpr int kInnerUnroll = T.depth[2].count <= 12 ? T.depth[2].count : steps_at_once(T.tile_rows * Vectors);
  constexpr int kMiddleUnroll = T.depth[1].count * T.depth[2].count <= 12 ? T.depth[1].count : 1;
  constexpr bool kInRuns = __is_same(Products, FloatProducts) && T.depth_count() > kLongestPlainSum;
  Vec tile[T.tile_rows][Vectors];
  CAMBER_UNROLL
  for (int r = 0; r < T.tile_rows; ++r) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) tile[r][v] = 0;
    if constexpr (kInRuns) __builtin_memset(sums[r], 0, sizeof sums[r]);
  }
  if constexpr (T.prefetches_at_once()) prefetch<T.prefetch_bytes * T.depth_count()>(upcoming);
  long k = 0;
  CAMBER_ROLLED
  for (long outer = 0; outer < depth[0].count; ++outer) {
    CAMBER_UNROLL_BY(kMiddleUnroll)
    for (long middle = 0; middle < depth[1].count; ++middle) {
      CAMBER_UNROLL_BY(kInnerUnroll)
      for (long inner = 0; inner < depth[2].count; ++inner, ++k) {
        const long at = outer * depth[0].stride + middle * depth[1].stride + inner * depth[2].stride;
        if constexpr (!T.prefetches_at_once()) prefetch<T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
        separate_steps<T.tile_rows, Vectors>();
        Vec weights[Vectors];
        CAMBER_UNROLL
        for (int v = 0; v < Vectors; ++v) weights[v] = weight(k, v);
        const f32* const in_first_row = opaque(rows[0] + at);
        CAMBER_UNROLL
        for (int r = 0; r < T.tile_rows; ++r) {
          const Vec activation = factor(T.run.count > 0 ? in_first_row[r * T.run.stride] : rows[r][at]);
          CAMBER_UNROLL
          for (int v = 0; v < Vectors; ++v) tile[r][v] = Products::add(activation, weights[v], tile[r][v]);
        }
        if (kInRuns && __builtin_expect(k % kRunLength == kRunLength - 1, false)) {
          CAMBER_UNROLL
          for (int r = 0; r < T.tile_rows; ++r) end_run(tile[r], sums[r]);
        }
      }
    }
  }
  CAMBER_UNROLL
  for (int r = 0; r < T.tile_rows; ++r) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = kInRuns ? sums[r][v] + tile[r][v] : tile[r][v];
  }
}

// For matrix instructions, which take so many adjacent words of the depth at once. Calls visit(at, k), where `at` is
// the distance from a row's start and `k` the weights' depth.
template <long Words>
CAMBER_INLINE void for_each_slice(const Loop (&depth)[3], auto visit) {
  long k = 0;
  CAMBER_ROLLED
  for (long line = 0; line < depth[0].count * depth[1].count; ++line) {
    const long start =
        quotient(line, depth[1].count) * depth[0].stride + remainder(line, depth[1].count) * depth[1].stride;
    CAMBER_ROLLED
    for (long at = start; at < start + depth[2].count; at += Words, k += Words) visit(at, k);
  }
}

// Adds the weights that were taken out of a panel because their products could saturate. For each vector of columns,
// the panel's trailer has the distance to a list and its length. An entry is a vector of weights, and then its depth.
template <Tiling T, class Products, int Vectors, class Start>
CAMBER_INLINE void add_excess(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows],
                              const StoredWeights<Start>& stored, const Loop (&ragged_depth)[3] = T.depth) {
  const Loop(&depth)[3] = T.is_ragged ? ragged_depth : T.depth;
  CAMBER_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const i32* const trailer = stored.start(v) + T.depth_count() * kPanelWidth;
    const i32* entry = trailer + trailer[0];
    CAMBER_ROLLED
    for (i32 left = trailer[1]; left > 0; --left, entry += kLanes + 1) {
      constexpr u32 kInner = T.depth[2].count;
      constexpr u32 kMiddle = T.depth[1].count;
      const u32 k = entry[kLanes];
      long at = k * depth[2].stride;
      if constexpr (kMiddle > 1 || T.depth[0].count > 1)
        at += k / kInner * (depth[1].stride - kInner * depth[2].stride);
      if constexpr (T.depth[0].count > 1) at += k / (kInner * kMiddle) * (depth[0].stride - kMiddle * depth[1].stride);
      const Vec weights = load_weights(entry);
      CAMBER_UNROLL
      for (int r = 0; r < T.tile_rows; ++r) sums[r][v] = Products::add(rows[r][at], weights, sums[r][v]);
    }
  }
}

template <Tiling T, class Products, long Columns, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply_block(long row_count, RowStart row_start, const Stored* panels, long first_column,
                                  Vec* widened, Epilogue epilogue) {
  constexpr int kWhole = Columns / kLanes;
  constexpr int kVectors = (Columns + kLanes - 1) / kLanes;
  const auto column_start = [&](u64 column) {
    return panels + column / kPanelWidth * T.panel_size() + column % kPanelWidth;
  };
  const StoredWeights stored([&](int v) { return column_start(first_column + v * kLanes); });
  // Past the last block lie the next layer's weights, which are as welcome.
  const char* upcoming = reinterpret_cast<const char*>(column_start(first_column + kVectors * kLanes));

  CAMBER_ROLLED
  for (long done = 0; done < row_count;) {
    // The last tile of a run steps back over rows that are done, so that there is only one kind of tile.
    long run_end = row_count;
    if constexpr (T.run.count > 0) run_end = min(row_count, done - remainder(done, T.run.count) + T.run.count);
    const long first_row = min(done, run_end - T.tile_rows);
    const f32* rows[T.tile_rows];
    CAMBER_UNROLL
    for (int r = 0; r < T.tile_rows; ++r) {
      rows[r] = T.run.count > 0 ? row_start(first_row) + r * T.run.stride : row_start(first_row + r);
    }

    Vec sums[T.tile_rows][kVectors];
    if constexpr (!T.widen_once) {
      accumulate<T, Products>(sums, rows, stored, upcoming);
    } else if (done == 0) {
      accumulate<T, Products>(
          sums, rows, [&](long k, int v) { return widened[k * kVectors + v] = stored(k, v); }, upcoming);
    } else {
      accumulate<T, Products>(sums, rows, [&](long k, int v) { return widened[k * kVectors + v]; }, upcoming);
    }
    if constexpr (T.trailer_size > 0) add_excess<T, Products>(sums, rows, stored);
    upcoming += T.depth_count() * T.prefetch_bytes;

    // A few vectors at a time, to overlap the latencies of an activation.
    constexpr int kRowsAtOnce = T.finish_in_registers ? T.tile_rows : kVectors < 3 ? 4 / kVectors : 1;
    CAMBER_UNROLL_BY(kRowsAtOnce)
    for (long r = 0; r < T.tile_rows; ++r) {
      if constexpr (kWhole > 0) {
        CAMBER_UNROLL
        for (int v = 0; v < kWhole; ++v)
          epilogue(sums[r][v], first_row + r, first_column + v * kLanes, Lanes<kLanes>());
      }
      if constexpr (kWhole < kVectors) {
        epilogue(sums[r][kWhole], first_row + r, first_column + kWhole * kLanes, Lanes<Columns % kLanes>());
      }
    }
    done = first_row + T.tile_rows;
  }
}

// What a matrix unit must be told before it multiplies, for this object's lifetime.
template <Tiling T, class Products>
struct Configuration {};

struct Blocks {
  long first;
  long end;
};

template <Tiling T>
CAMBER_INLINE Blocks blocks_of(long column_task) {
  return {T.first_block(column_task), T.first_block(column_task + 1)};
}

// Calls visit<columns>(first column) for each block.
template <Tiling T, class Visit>
CAMBER_INLINE void for_each_block(Blocks blocks, Visit visit) {
  constexpr long kWidth = T.block_width();
  constexpr long kWholeBlocks = T.columns_vary ? (T.columns + kWidth - 1) / kWidth : T.columns / kWidth;
  if constexpr (kWholeBlocks > 0) {
    CAMBER_ROLLED
    for (long block = blocks.first; block < min(blocks.end, kWholeBlocks); ++block)
      visit.template operator()<kWidth>(block * kWidth);
  }
  if constexpr (kWholeBlocks * kWidth < T.columns) {
    if (blocks.end > kWholeBlocks) visit.template operator()<T.columns % kWidth>(kWholeBlocks * kWidth);
  }
}

// Multiplies at least a tile's worth of rows by one task's share of the columns.
// Calls epilogue(sums, row, column, lanes) for each vector of results, and for a few of them twice.
template <Tiling T, class Products = FloatProducts, class Stored, class RowStart, class Epilogue>
CAMBER_INLINE void multiply(long row_count, RowStart row_start, const Stored* panels, long column_task, f32* scratch,
                            Epilogue epilogue) {
  Vec* const widened = reinterpret_cast<Vec*>(scratch + T.widened_at);
  [[maybe_unused]] const Configuration<T, Products> configuration;
  for_each_block<T>(blocks_of<T>(column_task), [&]<long Columns>(long first_column) __attribute__((always_inline)) {
    multiply_block<T, Products, Columns>(row_count, row_start, panels, first_column, widened, epilogue);
  });
}

}  // namespace camber::kernels
