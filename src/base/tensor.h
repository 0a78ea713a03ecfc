// An immutable dense array on the host, last axis contiguous. Copies share the elements.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/shape.h"

namespace camber {

class Tensor {
 public:
  Tensor() = default;
  Tensor(DType dtype, Shape shape, SharedBytes bytes);

  // `T` must be the storage type of `dtype`.
  template <class T>
  static Tensor of(DType dtype, Shape shape, std::vector<T> elements) {
    return {dtype, std::move(shape), SharedBytes::adopt(std::move(elements))};
  }
  static Tensor zeros(DType dtype, Shape shape);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return element_count(shape_); }

  // Perhaps unaligned: a weight is read where it lies in its ONNX file.
  const SharedBytes& bytes() const { return bytes_; }

  template <class T>
  T stored_at(int64_t offset) const {
    T element;
    std::memcpy(&element, bytes_.data() + offset * sizeof(T), sizeof(T));
    return element;
  }

  std::vector<double> to_doubles() const;
  std::vector<int64_t> to_integers() const;  // of an integer or bool tensor

 private:
  DType dtype_ = DType::F32;
  Shape shape_ = {0};
  SharedBytes bytes_;
};

}  // namespace camber
