// IEEE 754 binary16, for storage only.
#pragma once

#include <bit>
#include <cstdint>

namespace camber {

class Half {
 public:
  Half() = default;
  explicit Half(double value);  // rounds to nearest, ties to even

  // Exact, and free of denormal arithmetic, which the caller's float mode might flush.
  explicit operator float() const {
    const uint32_t sign = static_cast<uint32_t>(bits_ & 0x8000U) << 16;
    const uint32_t magnitude = bits_ & 0x7fffU;
    if (magnitude < 0x0400U) {
      return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
    }
    const uint32_t rebias = magnitude >= 0x7c00U ? 255 - 31 : 127 - 15;
    return std::bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
  }
  explicit operator double() const { return static_cast<float>(*this); }

 private:
  uint16_t bits_ = 0;
};

}  // namespace camber
