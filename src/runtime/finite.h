// Looking for NaN and infinity in host memory.
#pragma once

#include <span>

#include "base/dtype.h"

namespace camber {

enum class FloatClass : uint8_t { Finite, Infinite, Nan };

// The worst among `elements`, which are of an interface type. Integers are finite.
FloatClass worst_value(DType dtype, std::span<const std::byte> elements);

}  // namespace camber
