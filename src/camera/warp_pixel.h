// Which pixel of a camera's plane each pixel of a model's view shows. The arithmetic is in what
// C++, CUDA and OpenCL C have in common, so that every device gives the same bytes.
//
// Compile it with contraction off.
#pragma once

#include "camera/division.h"

struct CamberWarpPlane {
  float matrix[9];
  int width;
  int height;
};

struct CamberWarpPixel {
  int x;
  int y;
};

// The integer in [low, high] that is nearest to `value`, with ties to even. NaN gives `low`.
CAMBER_WARP_FUNCTION int camber_nearest(float value, int low, int high) {
  const int no_fraction = 12582912;  // 1.5 * 2^23: floats near it are one apart, so adding it rounds
  value = value > (float)low ? value : (float)low;
  value = value < (float)high ? value : (float)high;
  return (int)(value + (float)no_fraction) - no_fraction;
}

struct CamberPoint {
  float x;
  float y;
};

CAMBER_WARP_FUNCTION struct CamberPoint camber_project(const float* m, int x, int y) {
  const float u = (m[0] * (float)x + m[1] * (float)y) + m[2];
  const float v = (m[3] * (float)x + m[4] * (float)y) + m[5];
  const float w = (m[6] * (float)x + m[7] * (float)y) + m[8];
  const struct CamberPoint point = {camber_divide(u, w), camber_divide(v, w)};
  return point;
}

// The result lies at most `margin` outside the plane: 0 clamps to its edge, and 1 shows which pixels to fill.
CAMBER_WARP_FUNCTION struct CamberWarpPixel camber_warp_source(const struct CamberWarpPlane* plane, int x, int y,
                                                               int margin) {
  const struct CamberPoint point = camber_project(plane->matrix, x, y);
  struct CamberWarpPixel source;
  source.x = camber_nearest(point.x, -margin, plane->width - 1 + margin);
  source.y = camber_nearest(point.y, -margin, plane->height - 1 + margin);
  return source;
}

// The same view of a plane of half the resolution. Chroma samples are taken to lie on the even luma samples.
CAMBER_WARP_FUNCTION struct CamberWarpPlane camber_chroma_plane(struct CamberWarpPlane plane) {
  plane.matrix[2] *= 0.5F;
  plane.matrix[5] *= 0.5F;
  plane.matrix[6] *= 2.0F;
  plane.matrix[7] *= 2.0F;
  plane.width = (plane.width + 1) / 2;
  plane.height = (plane.height + 1) / 2;
  return plane;
}
