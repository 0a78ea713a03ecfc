#include "io/arrays/convert.h"

#include <cmath>
#include <limits>

namespace camber {
namespace {

template <class To>
bool fits(ExactNumber value, DType from, DType to) {
  if constexpr (std::is_floating_point_v<To>) {
    const auto rounded = value.as<To>();
    return is_float(from) ? std::isinf(rounded) == std::isinf(value.nearest()) : ExactNumber(rounded) == value;
  } else {
    return value >= ExactNumber(std::numeric_limits<To>::min()) &&
           value <= ExactNumber(to == DType::Bool ? 1 : std::numeric_limits<To>::max());
  }
}

template <class To>
Tensor converted(const Tensor& tensor, DType dtype) {
  std::vector<To> elements(tensor.size());
  for (int64_t index = 0; index < std::ssize(elements); ++index) {
    const ExactNumber value = exact_element(tensor, index);
    if (!fits<To>(value, tensor.dtype(), dtype)) {
      reject("it is {} and holds {}, which {} cannot", name_of(tensor.dtype()), value.text(20), name_of(dtype));
    }
    elements[index] = value.as<To>();
  }
  return Tensor::of(dtype, tensor.shape(), std::move(elements));
}

}  // namespace

ExactNumber exact_element(const Tensor& tensor, int64_t index) {
  return with_storage_type(tensor.dtype(), [&]<class From>(From) {
    const auto stored = tensor.stored_at<From>(index);
    if constexpr (std::is_same_v<From, Half>) {
      return ExactNumber(static_cast<float>(stored));
    } else {
      return tensor.dtype() == DType::Bool ? ExactNumber(stored != 0) : ExactNumber(stored);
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
