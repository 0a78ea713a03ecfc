#include "base/tensor.h"

#include <type_traits>

namespace camber {
namespace {

template <class To>
std::vector<To> converted(const Tensor& tensor) {
  std::vector<To> elements(tensor.size());
  with_storage_type(tensor.dtype(), [&]<class From>(From) {
    if constexpr (std::is_constructible_v<To, From>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here
      for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = static_cast<To>(tensor.stored_at<From>(i));
    }
  });
  return elements;
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape, SharedBytes bytes)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(std::move(bytes)) {
  ensure(bytes_.size() == byte_size(dtype_, shape_), "a tensor's bytes match its shape");
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  std::vector<std::byte> bytes(byte_size(dtype, shape));
  return of(dtype, std::move(shape), std::move(bytes));
}

std::vector<double> Tensor::to_doubles() const { return converted<double>(*this); }

std::vector<int64_t> Tensor::to_integers() const {
  if (is_float(dtype_)) reject("expected integers, found {}", name_of(dtype_));
  return converted<int64_t>(*this);
}

}  // namespace camber
