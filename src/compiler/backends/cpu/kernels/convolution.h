// Dense and grouped convolution. The input for a band of output rows is packed, padding included, after which every
// pixel's window lies at the same offsets from its corner and the rest is a matmul.
#pragma once

#include "compiler/backends/cpu/kernels/ragged.h"

namespace camber::kernels {

struct Convolution {
  Tiling tiling;  // of one group
  long height;    // of the output
  long width;
  long row_step;     // input rows from one output row to the next
  long window_rows;  // input rows that one output row spans
  long row_pitch;    // floats from one packed row to the next
};

// What a step's sizes decide of a convolution.
struct RaggedImage {
  long height;
  long width;
  long row_pitch;
  i32* corners;  // scratch, for where each of a band's windows starts
};

// The largest magnitude in packed rows of `length` floats, which is at least a vector.
CAMBER_INLINE f32 largest_in_band(const f32* packed, long rows, long length, long row_pitch) {
  Mask largest = 0;
  for (const f32* row = packed; row < packed + rows * row_pitch; row += row_pitch) {
    CAMBER_UNROLL_BY(4)
    for (long i = 0; i < length - kLanes; i += kLanes) largest = larger_magnitudes(largest, load(row + i));
    largest = larger_magnitudes(largest, load(row + length - kLanes));
  }
  return largest_of(largest);
}

// Output rows [top, bottom) of one image and group, for one task's share of the group's channels.
// pack_row(to, image, group, y) writes row y of the padded input. The epilogue's rows are pixels.
template <Convolution C, class Products = FloatProducts, class Stored, class PackRow, class Epilogue>
CAMBER_INLINE void convolution(long image, long group, long top, long bottom, long column_task, f32* packed,
                               const Stored* weights, PackRow pack_row, Epilogue epilogue) {
  constexpr Tiling kTiling = C.tiling;
  CAMBER_ROLLED
  for (long y = 0; y < (bottom - top - 1) * C.row_step + C.window_rows; ++y) {
    pack_row(packed + y * C.row_pitch, image, group, top * C.row_step + y);
  }
  const auto corner = [&](u64 pixel) {
    return packed + pixel / C.width * C.row_step * C.row_pitch + pixel % C.width * kTiling.run.stride;
  };
  multiply<kTiling, Products>((bottom - top) * C.width, corner, weights + group * kTiling.matrix_size(), column_task,
                              packed, [&](Vec sums, long pixel, long column, auto lanes) {
                                epilogue(sums, (image * C.height + top) * C.width + pixel,
                                         group * kTiling.columns + column, lanes);
                              });
}

template <Convolution C, class Products = FloatProducts, class Stored, class PackRow, class Epilogue>
CAMBER_INLINE void convolution(long image, long group, long top, long bottom, const RaggedTask& task, f32* packed,
                               const Stored* weights, PackRow pack_row, Epilogue epilogue, const RaggedImage& sizes) {
  constexpr Tiling kTiling = C.tiling;
  CAMBER_ROLLED
  for (long y = 0; y < (bottom - top - 1) * C.row_step + C.window_rows; ++y) {
    pack_row(packed + y * sizes.row_pitch, image, group, top * C.row_step + y);
  }
  for (long y = 0; y < bottom - top; ++y) {
    for (long x = 0; x < sizes.width; ++x)
      sizes.corners[y * sizes.width + x] = y * C.row_step * sizes.row_pitch + x * task.row_stride;
  }
  const long first_pixel = (image * sizes.height + top) * sizes.width;
  multiply<kTiling, Products>((bottom - top) * sizes.width, [&](long pixel) { return packed + sizes.corners[pixel]; },
                              weights + group * kTiling.matrix_size(), task, packed,
                              [&](Vec sums, long pixel, long column, auto lanes) __attribute__((always_inline)) {
                                epilogue(sums, first_pixel + pixel, group * kTiling.columns + column, lanes);
                              });
}

}  // namespace camber::kernels
