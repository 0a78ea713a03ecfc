// Dense and grouped convolution. A task stages the input for one band of output rows, padding included, after which
// every pixel's window lies at the same offsets from its corner and the rest is a product.
#pragma once

#include "compiler/kernels/tile.h"

namespace camber::kernels {

struct Convolution {
  Tiling tiling;  // of one group
  long groups;
  long height;  // of the output
  long width;
  long bands;
  long row_step;     // input rows from one output row to the next
  long window_rows;  // input rows that one output row spans
  long row_pitch;    // floats from one staged row to the next
  long pixel_step;   // floats from one window to its right-hand neighbour
  long widened_offset;
};

// stage(to, image, group, y) writes row y of the padded input. The epilogue's rows are pixels.
template <Convolution C, class Stored, class Stage, class Epilogue>
CAMBER_INLINE void convolution(long task, f32* scratch, const Stored* weights, Stage stage, Epilogue epilogue) {
  constexpr Tiling kTiling = C.tiling;
  const long group = task / kTiling.column_tasks % C.groups;
  const long band = task / kTiling.column_tasks / C.groups % C.bands;
  const long image = task / kTiling.column_tasks / C.groups / C.bands;
  const long top = share(C.height, band, C.bands);
  const long rows = share(C.height, band + 1, C.bands) - top;

  CAMBER_ROLLED
  for (long y = 0; y < (rows - 1) * C.row_step + C.window_rows; ++y) {
    stage(scratch + y * C.row_pitch, image, group, top * C.row_step + y);
  }
  const auto corner = [&](u64 pixel) {
    return scratch + pixel / C.width * C.row_step * C.row_pitch + pixel % C.width * C.pixel_step;
  };
  multiply<kTiling>(
      rows * C.width, corner, weights + group * kTiling.matrix_size(), task % kTiling.column_tasks,
      reinterpret_cast<Vec*>(scratch + C.widened_offset), [&](Vec sums, long pixel, long column, auto lanes) {
        epilogue(sums, (image * C.height + top) * C.width + pixel, group * kTiling.columns + column, lanes);
      });
}

}  // namespace camber::kernels
