// 3x3 convolution by Winograd's F(2x2, 3x3): each 2x2 patch of outputs takes 16 products in place of 36.
//
// Unlike in the larger form, a result meets no input from outside its own window. Within the window it takes rounding
// error from every input times every tap, so a band with a huge or non-finite input is convolved in the plain way. The
// weights are therefore stored plainly, and transformed a chunk at a time, which also spares the memory's bandwidth.
#pragma once

#include "compiler/backends/cpu/kernels/convolution.h"

namespace camber::kernels {

struct SmallWinograd {
  Convolution plain;
  long batch;        // the most patches that are transformed together
  long chunk;        // the channels that are multiplied together
  long input_plane;  // floats from one position's transformed inputs to the next's
  long sum_plane;

  // Places in scratch, in floats. The packed band comes first.
  long largest_at;
  long weights_at;  // [4 positions, channel of the chunk, column of the block]
  long sums_at;     // [position, patch, column of the block]
  long inputs_at;   // [chunk, position, patch, channel of the chunk]

  f32 largest_input;

  constexpr long channels() const { return plain.tiling.run.stride; }
  constexpr long weight_plane() const { return chunk * plain.tiling.block_width() + kPanelWidth; }

  // Of one position's product.
  constexpr Tiling tiling() const {
    return {.depth = {{}, {}, {chunk, 1}},
            .run = {batch, (chunk + kPanelWidth - 1) / kPanelWidth * kPanelWidth},
            .tile_rows = plain.tiling.tile_rows,
            .prefetch_bytes = plain.tiling.prefetch_bytes};
  }
};

// Transforming the weights takes as long as multiplying by them for several patches.
template <SmallWinograd W>
CAMBER_INLINE bool saves_time(long patches, long pixels) {
  constexpr long kRows = W.plain.tiling.tile_rows;
  return 16 * ((patches + kRows - 1) / kRows * kRows + 7) < 9 * pixels;
}

// Each of these three works along one axis. The halves that belong to the middle weights are left to the sums.
CAMBER_INLINE void transform_four_inputs(auto in, auto out) {
  const Vec d[4] = {in(0), in(1), in(2), in(3)};
  out(0, d[0] - d[2]);
  out(1, d[1] + d[2]);
  out(2, d[2] - d[1]);
  out(3, d[1] - d[3]);
}

CAMBER_INLINE Vec transformed_weight(long position, Vec first, Vec middle, Vec last) {
  return position == 0 ? first : position == 1 ? first + last + middle : position == 2 ? first + last - middle : last;
}

CAMBER_INLINE void transform_four_sums(auto in, auto out) {
  const Vec m[4] = {in(0), in(1), in(2), in(3)};
  out(0, multiply_add(m[1] + m[2], 0.5F, m[0]));
  out(1, multiply_add(m[1] - m[2], 0.5F, -m[3]));
}

template <SmallWinograd W>
CAMBER_INLINE void transform_small_patch(f32* to, const f32* corner, long row_pitch) {
  CAMBER_ROLLED
  for (u64 channel = 0; channel < W.channels(); channel += kLanes) {
    Vec half_done[4][4];
    CAMBER_UNROLL
    for (int x = 0; x < 4; ++x) {
      transform_four_inputs([&](int y) { return load(corner + y * row_pitch + x * W.channels() + channel); },
                            [&](int y, Vec v) { half_done[y][x] = v; });
    }
    f32* const in_chunk = to + channel / W.chunk * 16 * W.input_plane + channel % W.chunk;
    CAMBER_UNROLL
    for (int y = 0; y < 4; ++y) {
      transform_four_inputs([&](int x) { return half_done[y][x]; },
                            [&](int x, Vec v) { store(in_chunk + (4 * y + x) * W.input_plane, v); });
    }
  }
}

// One row of positions, for one chunk of a block.
template <SmallWinograd W, int Row, int Vectors, class Weight>
CAMBER_INLINE void transform_weights(f32* to, long first_channel, Weight weight) {
  CAMBER_ROLLED
  for (long k = 0; k < W.chunk; ++k) {
    CAMBER_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const auto tap = [&](int y, int x) { return weight((3 * y + x) * W.channels() + first_channel + k, v); };
      const auto column = [&](int x) { return transformed_weight(Row, tap(0, x), tap(1, x), tap(2, x)); };
      const Vec columns[3] = {column(0), column(1), column(2)};
      CAMBER_UNROLL
      for (int x = 0; x < 4; ++x) {
        store(to + x * W.weight_plane() + (k * Vectors + v) * kLanes,
              transformed_weight(x, columns[0], columns[1], columns[2]));
      }
    }
  }
}

// The sums of every position for one block of columns. The last tile runs on into patches that hold anything.
template <SmallWinograd W, int Vectors, class Stored>
CAMBER_INLINE void multiply_patches(long patches, const Stored* panels, u64 first_column, f32* scratch) {
  constexpr Tiling kTiling = W.tiling();
  const auto column_start = [&](u64 column) {
    return panels + column / kPanelWidth * W.plain.tiling.panel_size() + column % kPanelWidth;
  };
  const StoredWeights stored([&](int v) { return column_start(first_column + v * kLanes); });
  f32* const weights = scratch + W.weights_at;
  const char* upcoming = reinterpret_cast<const char*>(column_start(first_column + Vectors * kLanes));
  CAMBER_ROLLED
  for (u64 plane = 0; plane < W.channels() / W.chunk * 16; ++plane) {
    switch (const long channel = plane / 16 * W.chunk; plane % 16) {
      case 0: transform_weights<W, 0, Vectors>(weights, channel, stored); break;
      case 4: transform_weights<W, 1, Vectors>(weights, channel, stored); break;
      case 8: transform_weights<W, 2, Vectors>(weights, channel, stored); break;
      case 12: transform_weights<W, 3, Vectors>(weights, channel, stored); break;
      default: break;
    }
    const Vec* const own = reinterpret_cast<const Vec*>(weights + plane % 4 * W.weight_plane());
    CAMBER_ROLLED
    for (long first = 0; first < patches; first += kTiling.tile_rows) {
      const f32* const rows[kTiling.tile_rows] = {scratch + W.inputs_at + plane * W.input_plane +
                                                  first * kTiling.run.stride};
      Vec tile[kTiling.tile_rows][Vectors];
      accumulate<kTiling, FloatProducts>(tile, rows, [&](long k, int v) { return own[k * Vectors + v]; }, upcoming);
      upcoming += W.chunk * kTiling.prefetch_bytes;
      Vec* const sums = reinterpret_cast<Vec*>(scratch + W.sums_at + plane % 16 * W.sum_plane) + first * Vectors;
      const bool continues = W.chunk < W.channels() && plane >= 16;
      CAMBER_UNROLL
      for (int i = 0; i < kTiling.tile_rows * Vectors; ++i) {
        const Vec part = tile[i / Vectors][i % Vectors];
        sums[i] = continues ? sums[i] + part : part;
      }
    }
  }
}

// Calls finish(y, x, results) for each of a patch's outputs.
template <SmallWinograd W>
CAMBER_INLINE void finish_small_patch(const f32* sums, auto finish) {
  Vec half_done[2][4];
  CAMBER_UNROLL
  for (int x = 0; x < 4; ++x) {
    transform_four_sums([&](int y) { return load(sums + (4 * y + x) * W.sum_plane); },
                        [&](int y, Vec v) { half_done[y][x] = v; });
  }
  CAMBER_UNROLL
  for (int y = 0; y < 2; ++y) {
    transform_four_sums([&](int x) { return half_done[y][x]; },
                        [&](int x, Vec v) __attribute__((always_inline)) { finish(y, x, v); });
  }
}

// The arguments are as for convolution(). `is_packed` says that the last task in this scratch had the same rows.
template <SmallWinograd W, class Stored, class PackRow, class Epilogue>
CAMBER_INLINE void small_winograd(long image, long top, long bottom, auto column_task, bool is_packed, f32* scratch,
                                  const Stored* panels, PackRow pack_row, Epilogue epilogue, auto... ragged) {
  constexpr Tiling kPlain = W.plain.tiling;
  // The last of these, which is the step's own if it has one.
  const RaggedImage sizes = (RaggedImage{W.plain.height, W.plain.width, W.plain.row_pitch}, ..., ragged);
  const u64 across = (sizes.width + 1) / 2;
  const u64 down = (bottom - top + 1) / 2;
  const long patches = down * across;
  const bool is_small = kPlain.is_ragged && !saves_time<W>(patches, (bottom - top) * sizes.width);
  if (!is_packed) {
    CAMBER_ROLLED
    for (long y = 0; y < 2 * down + 2; ++y) pack_row(scratch + y * sizes.row_pitch, image, 0, top + y);
    if (!is_small)
      scratch[W.largest_at] = largest_in_band(scratch, 2 * down + 2, (2 * across + 2) * W.channels(), sizes.row_pitch);
  }
  if (is_small || !(scratch[W.largest_at] <= W.largest_input))
    return convolution<W.plain>(
        image, 0, top, bottom, column_task, scratch, panels, [](auto...) {}, epilogue, ragged...);

  const long batches = (patches + W.batch - 1) / W.batch;
  CAMBER_ROLLED
  for (long batch = 0; batch < batches; ++batch) {
    const u64 first = share(patches, batch, batches);
    const long count = share(patches, batch + 1, batches) - first;
    // Calls visit(patch, y, x) with the place in the band of each of the batch's patches.
    const auto for_each_patch = [&](auto visit) __attribute__((always_inline)) {
      long y = first / across * 2;
      long x = first % across * 2;
      CAMBER_ROLLED
      for (long patch = 0; patch < count; ++patch, x += 2) {
        if (x >= sizes.width) y += 2, x = 0;
        visit(patch, y, x);
      }
    };
    if (!is_packed || batches > 1) {
      for_each_patch([&](long patch, long y, long x) __attribute__((always_inline)) {
        transform_small_patch<W>(scratch + W.inputs_at + patch * W.tiling().run.stride,
                                 scratch + y * sizes.row_pitch + x * W.channels(), sizes.row_pitch);
      });
    }
    for_each_block<kPlain>(
        blocks_of<kPlain>(column_task), [&]<long Columns>(long first_column) __attribute__((always_inline)) {
          constexpr int kVectors = (Columns + kLanes - 1) / kLanes;
          multiply_patches<W, kVectors>(count, panels, first_column, scratch);
          for_each_patch([&](long patch, long y, long x) __attribute__((always_inline)) {
            for_each_vector<Columns>(0, Columns, [&](long column, auto lanes) __attribute__((always_inline)) {
              finish_small_patch<W>(scratch + W.sums_at + patch * kVectors * kLanes + column,
                                    [&](int dy, int dx, Vec results) __attribute__((always_inline)) {
                                      if ((dy > 0 && top + y + dy == bottom) || (dx > 0 && x + dx == sizes.width))
                                        return;
                                      const long row = image * sizes.height + top + y + dy;
                                      epilogue(results, row * sizes.width + x + dx, first_column + column, lanes);
                                    });
            });
          });
        });
  }
}

}  // namespace camber::kernels
