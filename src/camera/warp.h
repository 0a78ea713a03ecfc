// The perspective warp from a frame to the input of openpilot's models, on the CPU. A frame of any format gives what it
// would as 4:2:0, which frame_pixel.h defines.
//
// Any matrix is safe, NaN and all: only the frame's pixels are read, never its padding. The bytes depend on neither
// the instruction set nor the caller's floating-point mode. Nothing is allocated.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/frame_layout.h"
#include "camera/geometry.h"

namespace camber {

enum class InstructionSet : uint8_t { Portable, Avx2, Avx512 };  // each implies those before it

InstructionSet best_instruction_set();

// The bilinear ones are openpilot's older warp, which works in 32nds of a pixel. At first it took all that lies outside
// the frame to be 0, and later it clamped to the frame's edge.
enum class Interpolation : uint8_t { Nearest, Bilinear, BilinearClamped };

struct Warp {
  WarpMatrix matrix;
  ImageSize size;  // of the view
  InstructionSet instructions = best_instruction_set();
  Interpolation interpolation = Interpolation::Nearest;
};

enum class Planes : uint8_t { Yuv420, Luma };

// A size that no such view can have is bad input.
size_t view_bytes(ImageSize size, Planes planes);

// Fails as the warp itself would, but reads no pixel.
void check_warp(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, Planes planes,
                size_t view_size);

// Writes [6, height/2, width/2]: luma's (even row, even column), (odd, even), (even, odd) and (odd, odd) pixels, then
// U and V. What lies outside the frame shows its edge, but with Bilinear.
void warp_yuv420(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, std::span<uint8_t> planes);

// Writes [height, width]. What lies outside the frame shows `fill`, if given.
void warp_luma(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, std::optional<uint8_t> fill,
               std::span<uint8_t> luma);

}  // namespace camber
