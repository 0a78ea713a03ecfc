// Static shapes, and size arithmetic that cannot overflow unnoticed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace camber {

using Shape = std::vector<int64_t>;

// These reject results that do not fit, and negative extents, as bad input.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);
int64_t element_count(const Shape& shape);
size_t byte_size(DType type, const Shape& shape);

// Elements between neighbours along each axis, with the last axis contiguous.
Shape strides_of(const Shape& shape);

std::string to_string(const Shape& shape);  // "[1,3,224,224]"

template <class Integer>
constexpr Integer divide_up(Integer count, std::type_identity_t<Integer> divisor) {
  return (count + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer count, std::type_identity_t<Integer> multiple) {
  return divide_up(count, multiple) * multiple;
}

}  // namespace camber
