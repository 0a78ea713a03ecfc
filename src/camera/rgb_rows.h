// The vector code that makes a strip of one row of a picture. It is compiled for each instruction set.
#pragma once

#include <cstdint>

#include "camera/rgb_pixel.h"

namespace camber::rows {

inline constexpr int kStrip = 512;           // pixels; what is kept of them stays in the first-level cache
inline constexpr int kMostLanes = 16;        // any array here is valid up to a multiple of this
inline constexpr int kUnscaledStrip = 2048;  // less is kept of pixels that are not resized

// A shuffle's control has the place of a lane's left tap in its low half, and of the right one in its high half. This
// is added to them, and makes the other two bytes zero.
inline constexpr int32_t kOnlyLowBytes = static_cast<int32_t>(0x80008000);

struct alignas(64) Row {
  float of[kStrip];
};

// Components that are interleaved at one resolution, and so are read together. Its rows have a word or more.
struct Plane {
  const uint8_t* bytes;
  int row_stride;
  int row_bytes;
  int pixel_stride;
  int x_shift;
  int y_shift;
  int count;
  int offsets[3];  // of each in a pixel
};

// How much must be loaded to have the taps of some pixels: a window for them all, a word for each, or two.
enum class Loads : uint8_t { Window, Word, TwoWords };

// The horizontal taps of a resize, which are the same in every row.
struct alignas(64) Columns {
  int32_t picks[kStrip];  // shuffles of what was loaded
  float share[kStrip];
  int32_t first_load[kStrip];  // offsets in a row
  int32_t second_load[kStrip];
  Loads loads;
};

// Where a matrix takes the pixels.
struct Points {
  Row x;
  Row y;
  Row outside;  // the fill's share
};

// Where those pixels' taps are in a plane.
struct alignas(64) Sites {
  int32_t loads[4][kStrip];  // the offsets of the left words above and below, and then of the right ones
  int32_t picks[kStrip];
  float shares[2][kStrip];  // across and down
};

// The components are each a mix of two rows.
struct Blend {
  const Row* above[3];
  const Row* below[3];
  float share[3];
  const Row* outside;  // or null
  bool mixes;          // whether any share is more than 0
  bool is_yuv;
};

// The components of pixels that are not resized, less those of black. Integers hold them exactly, chroma in 16ths.
struct Unscaled {
  const int16_t* of[3];
  bool is_yuv;
};

// One component's part in those.
struct Widening {
  const uint8_t* above;  // its first sample in two rows
  const uint8_t* below;
  int16_t quarters;  // the share of the second
  int step;
  int row_stride;
  int16_t black;
  CamberSpan samples;  // of chroma, those that may be read
};

struct Code {
  int window_pixels;  // as in lanes.h
  int word_bytes;

  // These two write a row for each of the plane's components. They prefetch `next_row`, or what lies `ahead` bytes on.
  void (*resize)(const Plane& plane, int row, int next_row, const Columns& columns, int count, Row* out);
  void (*sample)(const Plane& plane, const Sites& sites, int ahead, int count, Row* out);

  void (*project)(const CamberFrame& frame, const CamberPicture& picture, int x, int y, int count, Points& points);
  void (*locate)(const Plane& plane, const CamberFrame& frame, const Points& points, int count, Sites& sites);

  // From RGB to BGR, or back.
  void (*reverse_pixels)(const uint8_t* pixels, int count, uint8_t* out);

  // These two take `count` samples from `first` on. Each of chroma's gives two pixels.
  void (*widen)(const Widening& component, int first, int count, int16_t* out);
  void (*widen_chroma)(const Widening& component, int first, int count, int16_t* out);

  // These two convert and store `count` pixels from (x, y) on.
  void (*finish_unscaled)(const Unscaled& rows, const CamberPicture& picture, int x, int y, int count, uint8_t* out);
  void (*finish)(const Blend& blend, const CamberPicture& picture, int x, int y, int count, uint8_t* out);
};

const Code& portable_code();
const Code& avx2_code();
const Code& avx512_code();  // with BW, VL and VBMI

}  // namespace camber::rows
