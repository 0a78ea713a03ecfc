// The value of each pixel of an RGB picture, under the same rules as warp_pixel.h. GPUs run this as it stands, and
// rgb_rows_code.h does the same arithmetic on vectors.
#pragma once

#include "camera/frame_pixel.h"

// Some of the pixels along one axis.
struct CamberSpan {
  int start;
  int length;
};

struct CamberPicture {
  int width;
  int height;
  struct CamberSpan source[2];  // the columns and the rows of the frame that are resized
  struct CamberSpan shown[2];   // and where they lie in the picture
  int has_matrix;               // which replaces those
  float matrix[9];
  int fill;  // with -1, the frame's edge repeats
  float black;
  float luma_weight;
  float red_of_v;
  float green_of_u;
  float green_of_v;
  float blue_of_u;
  int is_bgr;
  int channels_last;
  int is_float;
  float mean[3];
  float deviation[3];
};

// Two neighbouring samples along one axis, and the share of the second.
struct CamberTaps {
  int first;
  int second;
  float share;
};

// For pixel `index` of `count` that span `source`, in a component that has a sample for every 2^shift pixels.
CAMBER_WARP_FUNCTION struct CamberTaps camber_resize_taps(int index, int count, struct CamberSpan source, int shift) {
  // A position is counted in fractions of a sample that make it whole. It stays below 2^31.
  const unsigned unit = (unsigned)(2 * count) << shift;
  const unsigned centre = 2U * count * source.start + (2U * index + 1) * source.length;
  const unsigned least = (source.start >> shift) * unit;
  const unsigned most = ((source.start + source.length - 1) >> shift) * unit;
  unsigned position = centre < least + unit / 2 ? least : centre - unit / 2;
  position = position < most ? position : most;
  const int first = (int)(position / unit);
  const unsigned rest = position % unit;
  const struct CamberTaps taps = {first, rest == 0 ? first : first + 1, camber_divide((float)rest, (float)unit)};
  return taps;
}

// NaN gives `low`.
CAMBER_WARP_FUNCTION float camber_clamp(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

// For a `position` in pixels, along an axis that has `extent` of them.
CAMBER_WARP_FUNCTION struct CamberTaps camber_taps_at(float position, int extent, int shift) {
  const int last = (extent - 1) >> shift;
  const float sample = camber_clamp(shift == 0 ? position : position * 0.5F - 0.25F, 0, (float)last);
  const int first = (int)sample;
  const struct CamberTaps taps = {first, first < last ? first + 1 : last, sample - (float)first};
  return taps;
}

// The share of a position's two taps that lies inside the frame.
CAMBER_WARP_FUNCTION float camber_coverage(float position, int extent) {
  return camber_clamp(position + 1, 0, 1) * camber_clamp((float)extent - position, 0, 1);
}

CAMBER_WARP_FUNCTION float camber_mix(float a, float b, float share) { return a + (b - a) * share; }

CAMBER_WARP_FUNCTION float camber_interpolate(struct CamberSamples samples, struct CamberTaps x, struct CamberTaps y) {
  const float above = camber_mix((float)camber_stored(samples, x.first, y.first),
                                 (float)camber_stored(samples, x.second, y.first), x.share);
  const float below = camber_mix((float)camber_stored(samples, x.first, y.second),
                                 (float)camber_stored(samples, x.second, y.second), x.share);
  return camber_mix(above, below, y.share);
}

// Three components, or the levels of red, green and blue from 0 to 255.
struct CamberColor {
  float first;
  float second;
  float third;
};

// The first component has the taps `x` and `y`, and the other two `other_x` and `other_y`.
CAMBER_WARP_FUNCTION struct CamberColor camber_levels(const struct CamberFrame* frame,
                                                      const struct CamberPicture* picture, struct CamberTaps x,
                                                      struct CamberTaps y, struct CamberTaps other_x,
                                                      struct CamberTaps other_y) {
  struct CamberColor color = {camber_interpolate(frame->components[0], x, y),
                              camber_interpolate(frame->components[1], other_x, other_y),
                              camber_interpolate(frame->components[2], other_x, other_y)};
  if (frame->kind > CAMBER_YUV422_FRAME) return color;
  const float luma = picture->luma_weight * (color.first - picture->black);
  const float u = color.second - 128;
  const float v = color.third - 128;
  color.first = camber_clamp(luma + picture->red_of_v * v, 0, 255);
  color.second = camber_clamp(luma + picture->green_of_u * u + picture->green_of_v * v, 0, 255);
  color.third = camber_clamp(luma + picture->blue_of_u * u, 0, 255);
  return color;
}

CAMBER_WARP_FUNCTION struct CamberColor camber_picture_color(const struct CamberFrame* frame,
                                                             const struct CamberPicture* picture, int x, int y) {
  const int x_shift = frame->kind <= CAMBER_YUV422_FRAME ? 1 : 0;
  const int y_shift = frame->kind == CAMBER_YUV420_FRAME ? 1 : 0;
  const float fill = (float)picture->fill;
  struct CamberColor color = {fill, fill, fill};
  if (picture->has_matrix) {
    const struct CamberPoint at = camber_project(picture->matrix, x, y);
    color = camber_levels(frame, picture, camber_taps_at(at.x, frame->width, 0), camber_taps_at(at.y, frame->height, 0),
                          camber_taps_at(at.x, frame->width, x_shift), camber_taps_at(at.y, frame->height, y_shift));
    if (picture->fill < 0) return color;
    const float outside = 1 - camber_coverage(at.x, frame->width) * camber_coverage(at.y, frame->height);
    color.first = color.first * (1 - outside) + fill * outside;
    color.second = color.second * (1 - outside) + fill * outside;
    color.third = color.third * (1 - outside) + fill * outside;
    return color;
  }
  const int width = picture->shown[0].length;
  const int height = picture->shown[1].length;
  x -= picture->shown[0].start;
  y -= picture->shown[1].start;
  if (x < 0 || y < 0 || x >= width || y >= height) return color;
  return camber_levels(frame, picture, camber_resize_taps(x, width, picture->source[0], 0),
                       camber_resize_taps(y, height, picture->source[1], 0),
                       camber_resize_taps(x, width, picture->source[0], x_shift),
                       camber_resize_taps(y, height, picture->source[1], y_shift));
}

CAMBER_WARP_FUNCTION void camber_store_level(const struct CamberPicture* picture, int channel, unsigned pixel,
                                             float level, CAMBER_GLOBAL unsigned char* out) {
  level = camber_clamp(level, 0, 255);
  const unsigned pixels = (unsigned)picture->width * picture->height;
  const unsigned index = picture->channels_last ? 3 * pixel + channel : channel * pixels + pixel;
  if (picture->is_float) {
    ((CAMBER_GLOBAL float*)out)[index] = camber_divide(level - picture->mean[channel], picture->deviation[channel]);
  } else {
    out[index] = (unsigned char)(level + 0.5F);  // NOLINT(bugprone-incorrect-roundings): a level is never negative
  }
}

// Pixels are numbered row by row.
CAMBER_WARP_FUNCTION void camber_write_pixel(const struct CamberFrame* frame, const struct CamberPicture* picture,
                                             unsigned pixel, CAMBER_GLOBAL unsigned char* out) {
  const struct CamberColor color =
      camber_picture_color(frame, picture, (int)(pixel % picture->width), (int)(pixel / picture->width));
  camber_store_level(picture, 0, pixel, picture->is_bgr ? color.third : color.first, out);
  camber_store_level(picture, 1, pixel, color.second, out);
  camber_store_level(picture, 2, pixel, picture->is_bgr ? color.first : color.third, out);
}
