// From an NV12 frame to the RGB or BGR picture that most vision models take, on the CPU. Nothing is allocated.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/color_space.h"
#include "base/nv12.h"

namespace camber {

enum class ChannelOrder : uint8_t { Rgb, Bgr };

// A letterbox keeps the frame's proportions, and fills what is left of the picture.
enum class Fit : uint8_t { Stretch, Letterbox, LetterboxTopLeft };

struct RgbFormat {
  ImageSize size;
  ChannelOrder order = ChannelOrder::Rgb;
  bool channels_last = false;  // [height, width, 3] in place of [3, height, width]
  Fit fit = Fit::Stretch;
  uint8_t fill = 114;

  // Each value from 0 to 255, the fill too, becomes (value - mean) / deviation. These are in the picture's own order.
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {1, 1, 1};
};

// The part of the picture that shows the frame, for mapping a model's boxes back.
struct Placement {
  int64_t left = 0;
  int64_t top = 0;
  ImageSize size;
};

Placement placement_of(ImageSize frame, const RgbFormat& format);

// Resizes bilinearly between pixel centres, with no low-pass filter, as OpenCV's `resize` does by default.
void warp_rgb(Frame frame, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format,
              std::span<float> picture);

// The same, rounded. Bytes cannot be normalised, so any other mean or deviation than 0 and 1 is bad input.
void warp_rgb(Frame frame, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format,
              std::span<uint8_t> picture);

}  // namespace camber
