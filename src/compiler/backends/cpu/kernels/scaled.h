// Matmuls and convolutions in 16 bits, for `fast`.
//
// `Products::scale_row<Count>(to, row)` brings floats into the range of its instruction, and gives their size, which is
// not finite if they are not. The panels are followed by a float for each column: what one unit of a sum stands for, in
// a row of size 1. `is_scaled` says that the last task in this scratch had the same rows.
#pragma once

#include "artifact/kernel_abi.h"
#include "compiler/backends/cpu/kernels/convolution.h"

namespace camber::kernels {

// Scratch has a row of floats, then the scaled rows, and then their sizes.
template <Tiling T, long Depth, class Products, class Left, class Epilogue>
CAMBER_INLINE void scaled_matmul(long first, long end, auto column_task, f32* scratch, Left left, const i32* panels,
                                 Epilogue epilogue, bool is_scaled, const abi::Host* host) {
  const f32* const units = reinterpret_cast<const f32*>(panels + T.matrix_size());
  f32* const rows = scratch + 2 * T.run.stride;
  f32* const sizes = rows + (end - first) * T.run.stride;
  CAMBER_ROLLED
  for (long row = 0; row < end - first && !is_scaled; ++row)
    sizes[row] = Products::template scale_row<Depth>(rows + row * T.run.stride, left(scratch, first + row));

  const auto multiply_with = [&]<class Chosen>() __attribute__((always_inline)) {
    multiply<T, Chosen>(
        end - first, [&](long row) { return rows + row * T.run.stride; }, panels, column_task, scratch,
        [&](Vec sums, long row, long column, auto lanes) __attribute__((always_inline)) {
          epilogue(Products::as_floats(sums) * load(units + column) * sizes[row], first + row, column, lanes);
        });
  };
  if constexpr (kLanes >= 8 && requires { typename Products::WithVnni; }) {
    if (kLanes == 16 ? host->has_avx512_vnni : host->has_avx_vnni)
      return multiply_with.template operator()<typename Products::WithVnni>();
  }
  multiply_with.template operator()<Products>();
}

// The one size of a band's pixels, or 0 if some are not finite, or are so faint beside the rest that they would lose
// bits.
template <class Products, long PixelFloats>
CAMBER_INLINE f32 size_of_band(const f32* band, long rows, long width, long row_pitch) {
  u32 largest = 0;
  u32 below_faintest = kMost<i32>;
  CAMBER_ROLLED
  for (const f32* row = band; row < band + rows * row_pitch; row += row_pitch) {
    CAMBER_ROLLED
    for (long x = 0; x < width; ++x) {
      const u32 own = __builtin_bit_cast(u32, largest_magnitude<PixelFloats>(row + x * PixelFloats));
      largest = max(largest, own);
      below_faintest = min(below_faintest, own - 1);  // zeros lose nothing, and wrap round
    }
  }
  const f32 magnitude = __builtin_bit_cast(f32, largest);
  const bool is_too_wide = __builtin_bit_cast(f32, below_faintest) < magnitude * Products::kFaintest;
  return is_too_wide || !__builtin_isfinite(magnitude) ? 0 : Products::size_for(magnitude);
}

// The same convolution of a band that still has a float for each term.
constexpr Convolution unscaled(Convolution shape) {
  shape.row_pitch *= 2;
  shape.tiling.run.stride *= 2;
  shape.tiling.tile_vectors = 2;
  shape.tiling.finish_in_registers = false;
  return shape;
}

// Windows overlap, so a whole band has one size. Scratch has that, and then the band, which is scaled where it lies.
// A band that no size suits is multiplied as floats. `width` counts its pixels, padding included.
template <Convolution C, long PixelFloats, class Products, class PackRow, class Epilogue>
CAMBER_INLINE void scaled_convolution(long image, long group, long top, long bottom, long column_task, f32* scratch,
                                      const i32* panels, PackRow pack_row, Epilogue epilogue, long width,
                                      bool is_scaled) {
  const f32* const units = reinterpret_cast<const f32*>(panels + C.tiling.matrix_size());
  f32* const band = scratch + kPanelWidth;
  const long rows = (bottom - top - 1) * C.row_step + C.window_rows;
  if (!is_scaled) {
    CAMBER_ROLLED
    for (long y = 0; y < rows; ++y) pack_row(band + 2 * y * C.row_pitch, image, group, top * C.row_step + y);
    scratch[0] = size_of_band<Products, PixelFloats>(band, rows, width, 2 * C.row_pitch);
    const f32 scale = 1 / scratch[0];
    CAMBER_ROLLED
    for (long y = 0; y < rows && scratch[0] != 0; ++y) {
      for (long i = 0; i < width * PixelFloats; i += 2 * kLanes) {
        const f32* const floats = band + 2 * y * C.row_pitch + i;
        store(band + y * C.row_pitch + i / 2, Products::scaled(load(floats), load(floats + kLanes), scale));
      }
    }
  }
  const auto convolve = [&]<Convolution Shape, class Chosen>(f32 size) __attribute__((always_inline)) {
    convolution<Shape, Chosen>(
        image, group, top, bottom, column_task, band, panels, [](auto...) {},
        [&](Vec sums, long pixel, long column, auto lanes)
            __attribute__((always_inline)) { epilogue(sums * load(units + column) * size, pixel, column, lanes); });
  };
  if (__builtin_expect(scratch[0] == 0, false))
    return convolve.template operator()<unscaled(C), typename Products::Widened>(1);
  convolve.template operator()<C, Products>(scratch[0]);
}

}  // namespace camber::kernels
