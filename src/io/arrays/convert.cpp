#include "io/arrays/convert.h"

#include <cmath>
#include <limits>

namespace camber {
namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class To>
bool fits(Exact value, DType from, DType to) {
  if constexpr (std::is_floating_point_v<To>) {
    const auto rounded = static_cast<To>(value);
    return is_float(from) ? std::isinf(rounded) == std::isinf(value) : rounded == value;
  } else {
    return value >= std::numeric_limits<To>::min() && value <= (to == DType::Bool ? 1 : std::numeric_limits<To>::max());
  }
}

template <class To>
Tensor converted(const Tensor& tensor, DType dtype) {
  std::vector<To> elements(tensor.size());
  for (int64_t index = 0; index < std::ssize(elements); ++index) {
    const Exact value = exact_element(tensor, index);
    if (!fits<To>(value, tensor.dtype(), dtype)) {
      reject("it is {} and holds {:.20g}, which {} cannot", name_of(tensor.dtype()), value, name_of(dtype));
    }
    elements[index] = static_cast<To>(value);
  }
  return Tensor::of(dtype, tensor.shape(), std::move(elements));
}

}  // namespace

long double exact_element(const Tensor& tensor, int64_t index) {
  return with_storage_type(tensor.dtype(), [&]<class From>(From) -> Exact {
    const auto stored = tensor.stored_at<From>(index);
    if constexpr (std::is_same_v<From, Half>) {
      return static_cast<float>(stored);
    } else {
      return tensor.dtype() == DType::Bool ? static_cast<Exact>(stored != 0) : static_cast<Exact>(stored);
    }
  });
}

Tensor convert_elements(const Tensor& tensor, DType dtype) {
  // A NumPy bool can be any byte, where kernels expect 0 or 1.
  if (tensor.dtype() == dtype && dtype != DType::Bool) return tensor;
  if (is_float(tensor.dtype()) && !is_float(dtype)) {
    reject("it is {}, but must be {}", name_of(tensor.dtype()), name_of(dtype));
  }
  return with_storage_type(dtype, [&]<class To>(To) -> Tensor {
    if constexpr (std::is_same_v<To, Half>) {
      fail(ErrorKind::Internal, "no interface takes float16");
    } else {
      return converted<To>(tensor, dtype);
    }
  });
}

}  // namespace camber
