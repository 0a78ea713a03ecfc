// Reading a frame of any format, under the same rules as warp_pixel.h.
#pragma once

#include "camera/warp_pixel.h"

#define CAMBER_YUV420_FRAME 0
#define CAMBER_YUV422_FRAME 1
#define CAMBER_RGB_FRAME 2
#define CAMBER_GRAY_FRAME 3

// The samples of Y, U or V, or of R, G or B. A grey frame has its one component three times.
struct CamberSamples {
  CAMBER_GLOBAL const unsigned char* first;
  int row_stride;
  int pixel_stride;
};

struct CamberFrame {
  struct CamberSamples components[3];
  int kind;
  int width;
  int height;
};

CAMBER_WARP_FUNCTION int camber_stored(struct CamberSamples samples, int x, int y) {
  return samples.first[y * samples.row_stride + x * samples.pixel_stride];
}

// The sum of the four pixels that share a chroma sample. The last column and row of an odd frame count twice.
CAMBER_WARP_FUNCTION int camber_block_sum(const struct CamberFrame* frame, struct CamberSamples samples, int x, int y) {
  const int right = 2 * x + 1 < frame->width ? 2 * x + 1 : 2 * x;
  const int below = 2 * y + 1 < frame->height ? 2 * y + 1 : 2 * y;
  return camber_stored(samples, 2 * x, 2 * y) + camber_stored(samples, right, 2 * y) +
         camber_stored(samples, 2 * x, below) + camber_stored(samples, right, below);
}

// These two give what the frame would hold as 4:2:0. RGB becomes BT.601 in video's range, with weights in 65536ths.
CAMBER_WARP_FUNCTION int camber_luma(const struct CamberFrame* frame, int x, int y) {
  const int first = camber_stored(frame->components[0], x, y);
  if (frame->kind != CAMBER_RGB_FRAME) return first;
  const int green = camber_stored(frame->components[1], x, y);
  const int blue = camber_stored(frame->components[2], x, y);
  return 16 + ((16829 * first + 33039 * green + 6416 * blue + (1 << 15)) >> 16);
}

CAMBER_WARP_FUNCTION int camber_chroma(const struct CamberFrame* frame, bool is_v, int x, int y) {
  if (frame->kind == CAMBER_GRAY_FRAME) return 128;
  if (frame->kind == CAMBER_RGB_FRAME) {
    const int red = camber_block_sum(frame, frame->components[0], x, y);
    const int green = camber_block_sum(frame, frame->components[1], x, y);
    const int blue = camber_block_sum(frame, frame->components[2], x, y);
    const int sum = is_v ? 28784 * red - 24103 * green - 4681 * blue : 28784 * blue - 19070 * green - 9714 * red;
    return (sum + (128 << 18) + (1 << 17)) >> 18;
  }
  const struct CamberSamples samples = is_v ? frame->components[2] : frame->components[1];
  if (frame->kind == CAMBER_YUV420_FRAME) return camber_stored(samples, x, y);
  const int below = 2 * y + 1 < frame->height ? 2 * y + 1 : 2 * y;
  return (camber_stored(samples, x, 2 * y) + camber_stored(samples, x, below) + 1) >> 1;
}

// `plane` is 0 for Y, 1 for U and 2 for V.
CAMBER_WARP_FUNCTION int camber_yuv420(const struct CamberFrame* frame, int plane, int x, int y) {
  return plane == 0 ? camber_luma(frame, x, y) : camber_chroma(frame, plane == 2, x, y);
}
