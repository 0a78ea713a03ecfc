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

// Windows overlap, so a whole band has one size. Scratch has that, and then the band, which is scaled where it lies.
// `length` counts the floats in one of its rows.
template <Convolution C, class Products, class PackRow, class Epilogue>
CAMBER_INLINE void scaled_convolution(long image, long group, long top, long bottom, long column_task, f32* scratch,
                                      const i32* panels, PackRow pack_row, Epilogue epilogue, long length,
                                      bool is_scaled) {
  const f32* const units = reinterpret_cast<const f32*>(panels + C.tiling.matrix_size());
  f32* const band = scratch + kPanelWidth;
  const long rows = (bottom - top - 1) * C.row_step + C.window_rows;
  if (!is_scaled) {
    CAMBER_ROLLED
    for (long y = 0; y < rows; ++y) pack_row(band + 2 * y * C.row_pitch, image, group, top * C.row_step + y);
    scratch[0] = Products::size_for(largest_in_band(band, rows, length, 2 * C.row_pitch));
    CAMBER_ROLLED
    for (long y = 0; y < rows; ++y) {
      for (long i = 0; i < length; i += 2 * kLanes) {
        const f32* const floats = band + 2 * y * C.row_pitch + i;
        store(band + y * C.row_pitch + i / 2, Products::scaled(load(floats), load(floats + kLanes), 1 / scratch[0]));
      }
    }
  }
  const f32 size = scratch[0];
  convolution<C, Products>(
      image, group, top, bottom, column_task, band, panels, [](auto...) {},
      [&](Vec sums, long pixel, long column, auto lanes)
          __attribute__((always_inline)) { epilogue(sums * load(units + column) * size, pixel, column, lanes); });
}

}  // namespace camber::kernels
