#include "base/half.h"

#include <algorithm>
#include <cmath>

namespace camber {
namespace {

unsigned magnitude_bits(double magnitude) {
  if (std::isnan(magnitude)) return 0x7e00;
  if (magnitude >= 65520) return 0x7c00;
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The significand's leading one, and any carry from rounding, add into the exponent field.
  const auto significand = static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return (static_cast<unsigned>(exponent + 14) << 10) + significand;
}

}  // namespace

Half::Half(double value)
    : bits_(static_cast<uint16_t>((std::signbit(value) ? 0x8000U : 0U) | magnitude_bits(std::abs(value)))) {}

}  // namespace camber
