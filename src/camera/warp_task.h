// One warp, as the host describes it to a GPU's kernel.
#pragma once

#include "camera/warp_pixel.h"

struct CamberWarpTask {
  struct CamberWarpPlane luma;
  int row_stride;
  int uv_offset;
  unsigned view_offset;  // where in the destination the first plane starts
  unsigned width;        // of each plane that is written
  unsigned height;
  unsigned planes;  // 1 for luma, or 6
  int is_bilinear;
  int fill;  // what lies outside the frame; with -1, its edge repeats
};
