// From a frame to the RGB or BGR picture that most vision models take.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/color_space.h"
#include "camera/warp.h"

struct CamberPicture;

namespace camber {

enum class ChannelOrder : uint8_t { Rgb, Bgr };

// All but the first keep the frame's proportions. A letterbox fills what is left of the picture, and a crop shows the
// middle of the frame.
enum class Fit : uint8_t { Stretch, Letterbox, LetterboxTopLeft, Crop };

struct Rectangle {
  int64_t left = 0;
  int64_t top = 0;
  ImageSize size;
};

struct RgbFormat {
  ImageSize size;
  ChannelOrder order = ChannelOrder::Rgb;
  bool channels_last = false;  // [height, width, 3] in place of [3, height, width]
  Fit fit = Fit::Stretch;
  std::optional<uint8_t> fill;  // by default a letterbox has 114, and under a matrix the frame's edge repeats

  // Each value from 0 to 255, the fill too, becomes (value - mean) / deviation. These are in the picture's own order.
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {1, 1, 1};

  std::optional<Rectangle> region;   // the part of the frame that is fitted, in place of all of it
  std::optional<WarpMatrix> matrix;  // in place of a region and a fit
};

struct RgbPicture {
  RgbFormat format;
  ColorSpace colors;      // of a YUV frame
  bool is_float = false;  // bytes are rounded, and cannot be normalised
  InstructionSet instructions = best_instruction_set();
};

// Where in the picture the frame lies, or its region, for mapping a model's boxes back. A crop reaches past the edges.
Rectangle placement_of(ImageSize frame, const RgbFormat& format);

// A size that no picture can have is bad input.
size_t picture_bytes(const RgbPicture& picture);

// For the code of rgb_pixel.h. A picture that cannot be made of such a frame is bad input.
CamberPicture plan_picture(ImageSize frame, const RgbPicture& picture);

// Fails as the warp itself would, but reads no pixel.
void check_picture(const FrameBuffers& frame, const FrameLayout& layout, const RgbPicture& picture, size_t size);

// Samples bilinearly between pixel centres, with no low-pass filter, as OpenCV's `resize` does by default. It runs on
// the CPU, and allocates nothing.
void warp_rgb(const FrameBuffers& frame, const FrameLayout& layout, const RgbPicture& picture, std::span<uint8_t> out);

}  // namespace camber
