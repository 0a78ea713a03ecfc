// The warps on a GPU, with one thread for each byte of the view. It is both CUDA and OpenCL C.
#pragma once

#include "camera/bilinear_pixel.h"
#include "camera/warp_task.h"
#include "runtime/kernel_dialect.h"

struct CamberSampler {
  GLOBAL const unsigned char* pixels;
  int width;
  int height;
  int row_stride;
  int pixel_stride;
  int fill;
};

FUNCTION int camber_sample(struct CamberSampler from, int column, int row) {
  if (from.fill < 0) {
    column = column < 0 ? 0 : column < from.width ? column : from.width - 1;
    row = row < 0 ? 0 : row < from.height ? row : from.height - 1;
  }
  const bool is_inside = column >= 0 && row >= 0 && column < from.width && row < from.height;
  return is_inside ? from.pixels[row * from.row_stride + column * from.pixel_stride] : from.fill;
}

KERNEL camber_warp_frame(GLOBAL const unsigned char* frame, GLOBAL unsigned char* view, struct CamberWarpTask task) {
  const unsigned index = global_thread_number();
  const unsigned plane = index / (task.width * task.height);
  if (plane >= task.planes) return;
  int x = index % task.width;
  int y = index / task.width % task.height;

  struct CamberWarpPlane geometry = task.luma;
  int pixel_stride = 1;
  if (plane >= 4) {
    geometry = task.is_bilinear ? camber_bilinear_chroma_plane(geometry) : camber_chroma_plane(geometry);
    frame += task.uv_offset + (plane - 4);
    pixel_stride = 2;
  } else if (task.planes > 1) {
    x = 2 * x + plane / 2;
    y = 2 * y + plane % 2;
  }
  const struct CamberSampler from = {frame, geometry.width, geometry.height, task.row_stride, pixel_stride, task.fill};

  if (task.is_bilinear) {
    const struct CamberWarpPixel source = camber_bilinear_source(&geometry, x, y);
    const int left = source.x >> CAMBER_FRACTION_BITS;
    const int top = source.y >> CAMBER_FRACTION_BITS;
    view[task.view_offset + index] =
        camber_blend(source, camber_sample(from, left, top), camber_sample(from, left + 1, top),
                     camber_sample(from, left, top + 1), camber_sample(from, left + 1, top + 1));
  } else {
    const struct CamberWarpPixel source = camber_warp_source(&geometry, x, y, 1);
    view[task.view_offset + index] = camber_sample(from, source.x, source.y);
  }
}

PLUG_IN_ENTRY(camber_warp_frame, struct CamberWarpTask)
