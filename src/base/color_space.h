// How a frame encodes colour.
#pragma once

#include <cstdint>

namespace camber {

enum class ColorMatrix : uint8_t { Bt601, Bt709, Bt2020 };

// What a frame's Y, U and V stand for.
struct ColorSpace {
  ColorMatrix matrix = ColorMatrix::Bt601;
  bool full_range = false;  // black and white are 0 and 255, not 16 and 235
};

}  // namespace camber
