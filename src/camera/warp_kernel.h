// The warps on a GPU, with one thread for each byte of the view.
#pragma once

#include "camera/bilinear_pixel.h"
#include "camera/warp_task.h"
#include "runtime/kernel_dialect.h"

KERNEL camber_warp_frame(const unsigned char* frame, unsigned char* view, CamberWarpTask task) {
  const unsigned index = global_thread_number();
  const unsigned plane = index / (task.width * task.height);
  if (plane >= task.planes) return;
  int x = index % task.width;
  int y = index / task.width % task.height;

  CamberWarpPlane geometry = task.luma;
  int pixel_stride = 1;
  if (plane >= 4) {
    geometry = task.is_bilinear ? camber_bilinear_chroma_plane(geometry) : camber_chroma_plane(geometry);
    frame += task.uv_offset + (plane - 4);
    pixel_stride = 2;
  } else if (task.planes > 1) {
    x = 2 * x + plane / 2;
    y = 2 * y + plane % 2;
  }
  const auto pixel = [&](int column, int row) -> int {
    const bool is_inside = column >= 0 && row >= 0 && column < geometry.width && row < geometry.height;
    return is_inside ? frame[row * task.row_stride + column * pixel_stride] : task.fill;
  };

  unsigned char& written = view[task.view_offset + index];
  if (task.is_bilinear) {
    const CamberWarpPixel source = camber_bilinear_source(&geometry, x, y);
    const int left = source.x >> CAMBER_FRACTION_BITS;
    const int top = source.y >> CAMBER_FRACTION_BITS;
    written =
        camber_blend(source, pixel(left, top), pixel(left + 1, top), pixel(left, top + 1), pixel(left + 1, top + 1));
  } else {
    const CamberWarpPixel source = camber_warp_source(&geometry, x, y, task.fill < 0 ? 0 : 1);
    written = pixel(source.x, source.y);
  }
}
