// One warp, as the host describes it to a GPU's kernel.
#pragma once

#include "camera/rgb_pixel.h"

// As CamberSamples, with an offset in the frame's buffer for the address.
struct CamberComponent {
  int offset;
  int row_stride;
  int pixel_stride;
};

struct CamberWarpTask {
  struct CamberWarpPlane luma;
  struct CamberComponent components[3];
  int frame_kind;
  unsigned view_offset;  // where in the destination the view starts
  unsigned width;        // of each plane that is written
  unsigned height;
  unsigned planes;  // 1 for luma, or 6; with 0, the view is `picture`
  int is_bilinear;
  int fill;  // what lies outside the frame; with -1, its edge repeats
  struct CamberPicture picture;
};
