#include "base/shape.h"

namespace camber {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) reject("a size is too large: {} + {} overflows", a, b);
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) reject("a size is too large: {} * {} overflows", a, b);
  return product;
}

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) reject("the shape {} has a negative size", to_string(shape));
    count = checked_multiply(count, extent);
  }
  return count;
}

size_t byte_size(DType type, const Shape& shape) {
  return static_cast<size_t>(checked_multiply(element_count(shape), static_cast<int64_t>(size_of(type))));
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = checked_multiply(strides[axis - 1], shape[axis - 1]);
  }
  return strides;
}

std::string to_string(const Shape& shape) { return "[" + joined(shape, ",") + "]"; }

}  // namespace camber
