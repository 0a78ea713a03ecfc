// The warps on a GPU, with one thread for each byte of openpilot's views, or each pixel of a picture. It is both CUDA
// and OpenCL C.
#pragma once

#include "camera/bilinear_pixel.h"
#include "camera/warp_task.h"
#include "runtime/kernel_dialect.h"

// Y, U or V of a frame, without end.
struct CamberSampler {
  int plane;
  int width;
  int height;
  int fill;
};

FUNCTION int camber_sample(const struct CamberFrame* frame, struct CamberSampler from, int column, int row) {
  if (from.fill < 0) {
    column = column < 0 ? 0 : column < from.width ? column : from.width - 1;
    row = row < 0 ? 0 : row < from.height ? row : from.height - 1;
  }
  const bool is_inside = column >= 0 && row >= 0 && column < from.width && row < from.height;
  return is_inside ? camber_yuv420(frame, from.plane, column, row) : from.fill;
}

FUNCTION struct CamberSamples camber_samples_in(GLOBAL const unsigned char* bytes, struct CamberComponent component) {
  const struct CamberSamples samples = {bytes + component.offset, component.row_stride, component.pixel_stride};
  return samples;
}

KERNEL camber_warp_frame(GLOBAL const unsigned char* bytes, GLOBAL unsigned char* view, struct CamberWarpTask task) {
  const struct CamberFrame frame = {
      {camber_samples_in(bytes, task.components[0]), camber_samples_in(bytes, task.components[1]),
       camber_samples_in(bytes, task.components[2])},
      task.frame_kind,
      task.luma.width,
      task.luma.height};
  view += task.view_offset;
  const unsigned index = global_thread_number();
  const unsigned plane = index / (task.width * task.height);
  if (task.planes == 0 && plane == 0) camber_write_pixel(&frame, &task.picture, index, view);
  if (plane >= task.planes) return;
  int x = index % task.width;
  int y = index / task.width % task.height;

  struct CamberWarpPlane geometry = task.luma;
  if (plane >= 4) {
    geometry = task.is_bilinear ? camber_bilinear_chroma_plane(geometry) : camber_chroma_plane(geometry);
  } else if (task.planes > 1) {
    x = 2 * x + plane / 2;
    y = 2 * y + plane % 2;
  }
  const struct CamberSampler from = {plane < 4 ? 0 : (int)plane - 3, geometry.width, geometry.height, task.fill};

  if (task.is_bilinear) {
    const struct CamberWarpPixel source = camber_bilinear_source(&geometry, x, y);
    const int left = source.x >> CAMBER_FRACTION_BITS;
    const int top = source.y >> CAMBER_FRACTION_BITS;
    view[index] =
        camber_blend(source, camber_sample(&frame, from, left, top), camber_sample(&frame, from, left + 1, top),
                     camber_sample(&frame, from, left, top + 1), camber_sample(&frame, from, left + 1, top + 1));
  } else {
    const struct CamberWarpPixel source = camber_warp_source(&geometry, x, y, 1);
    view[index] = camber_sample(&frame, from, source.x, source.y);
  }
}

PLUG_IN_ENTRY(camber_warp_frame, struct CamberWarpTask)
