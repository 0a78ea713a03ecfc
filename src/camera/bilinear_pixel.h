// The arithmetic of openpilot's older, bilinear warp, under the same rules as warp_pixel.h.
#pragma once

#include "camera/warp_pixel.h"

#define CAMBER_FRACTION_BITS 5
#define CAMBER_WHOLE_PIXEL (1 << CAMBER_FRACTION_BITS)

// In fixed point. The result lies at most one pixel outside the plane.
CAMBER_WARP_FUNCTION struct CamberWarpPixel camber_bilinear_source(const struct CamberWarpPlane* plane, int x, int y) {
  const float* m = plane->matrix;
  const float u = (m[0] * (float)x + m[1] * (float)y) + m[2];
  const float v = (m[3] * (float)x + m[4] * (float)y) + m[5];
  const float w = (m[6] * (float)x + m[7] * (float)y) + m[8];
  const float scale = w == 0 ? 0 : camber_divide(CAMBER_WHOLE_PIXEL, w);
  struct CamberWarpPixel source;
  source.x = camber_nearest(u * scale, -CAMBER_WHOLE_PIXEL, plane->width * CAMBER_WHOLE_PIXEL);
  source.y = camber_nearest(v * scale, -CAMBER_WHOLE_PIXEL, plane->height * CAMBER_WHOLE_PIXEL);
  return source;
}

// openpilot's weights are these times 32, with 1.0 saturating to 32767. For bytes, both round to the same pixel.
CAMBER_WARP_FUNCTION int camber_blend(struct CamberWarpPixel source, int top_left, int top_right, int bottom_left,
                                      int bottom_right) {
  const int one = CAMBER_WHOLE_PIXEL;
  const int right = source.x & (one - 1);
  const int below = source.y & (one - 1);
  const int top = (one - right) * top_left + right * top_right;
  const int bottom = (one - right) * bottom_left + right * bottom_right;
  return ((one - below) * top + below * bottom + one * one / 2) >> (2 * CAMBER_FRACTION_BITS);
}

// A chroma sample lies in the middle of its four luma samples, in the view and in the frame.
CAMBER_WARP_FUNCTION struct CamberWarpPlane camber_bilinear_chroma_plane(struct CamberWarpPlane plane) {
  float* m = plane.matrix;
  for (int row = 0; row < 9; row += 3) {
    m[row + 2] = (0.5F * m[row] + 0.5F * m[row + 1]) + m[row + 2];
    m[row] *= 2;
    m[row + 1] *= 2;
  }
  for (int i = 0; i < 6; ++i) m[i] = 0.5F * m[i] - 0.25F * m[6 + i % 3];
  plane.width = (plane.width + 1) / 2;
  plane.height = (plane.height + 1) / 2;
  return plane;
}
