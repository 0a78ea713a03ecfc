// The vector code that makes a strip of one row of a picture. It is compiled for each instruction set.
#pragma once

#include <cstdint>

#include "camera/rgb_pixel.h"

namespace camber::rows {

inline constexpr int kStrip = 512;       // pixels; what is kept of them stays in the first-level cache
inline constexpr int kMostLanes = 8;     // any array here is valid up to a multiple of this
inline constexpr int kWindowBytes = 16;  // that one shuffle chooses from
inline constexpr int kWindowPixels = 4;  // that it gives
inline constexpr int kWordBytes = 4;

// In a shuffle's control, this is added to the place of a lane's low byte, and makes its other bytes zero.
inline constexpr int32_t kOnlyLowByte = static_cast<int32_t>(0x80808000);

struct alignas(32) Row {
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

// How much must be loaded to have the taps of some pixels: a window for four of them, a word for each, or two.
enum class Loads : uint8_t { Window, Word, TwoWords };

// The horizontal taps of a resize, which are the same in every row.
struct alignas(32) Columns {
  int32_t first_pick[kStrip];  // shuffles of what was loaded
  int32_t second_pick[kStrip];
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
  int16_t black;
  CamberSpan samples;  // of chroma, those that may be read
};

struct Code {
  // These two write a row for each of the plane's components.
  void (*resize)(const Plane& plane, int row, int next_row, const Columns& columns, int count, Row* out);
  void (*sample)(const Plane& plane, const CamberFrame& frame, const Points& points, int count, Row* out);

  void (*project)(const CamberFrame& frame, const CamberPicture& picture, int x, int y, int count, Points& points);

  // These two take `count` samples from `first` on. Each of chroma's gives two pixels.
  void (*widen)(const Widening& component, int first, int count, int16_t* out);
  void (*widen_chroma)(const Widening& component, int first, int count, int16_t* out);

  // These two convert and store `count` pixels from (x, y) on.
  void (*finish_unscaled)(const Unscaled& rows, const CamberPicture& picture, int x, int y, int count, uint8_t* out);
  void (*finish)(const Blend& blend, const CamberPicture& picture, int x, int y, int count, uint8_t* out);
};

const Code& portable_code();
const Code& avx2_code();

}  // namespace camber::rows
