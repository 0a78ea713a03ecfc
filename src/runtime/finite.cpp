#include "runtime/finite.h"

#include <bit>
#include <cstring>
#include <limits>

namespace camber {
namespace {

// Without its sign, a float's bits order as finite, infinite, NaN. Comparing them raises no float exception.
template <class Float, class Bits>
FloatClass worst_of(std::span<const std::byte> elements) {
  constexpr auto kInfinity = std::bit_cast<Bits>(std::numeric_limits<Float>::infinity());
  Bits infinite = 0;
  Bits nan = 0;
  for (size_t index = 0; index < elements.size() / sizeof(Bits); ++index) {
    Bits bits = 0;
    std::memcpy(&bits, elements.data() + index * sizeof bits, sizeof bits);
    bits &= std::numeric_limits<Bits>::max();
    infinite |= -static_cast<Bits>(bits == kInfinity);
    nan |= -static_cast<Bits>(bits > kInfinity);
  }
  if (nan != 0) return FloatClass::Nan;
  return infinite != 0 ? FloatClass::Infinite : FloatClass::Finite;
}

}  // namespace

FloatClass worst_value(DType dtype, std::span<const std::byte> elements) {
  if (dtype == DType::F32) return worst_of<float, int32_t>(elements);
  if (dtype == DType::F64) return worst_of<double, int64_t>(elements);
  return FloatClass::Finite;
}

}  // namespace camber
