// Moving values between element types, with nothing lost unnoticed.
#pragma once

#include "base/tensor.h"
#include "io/arrays/exact_number.h"

namespace camber {

ExactNumber exact_element(const Tensor& tensor, int64_t index);

// Floats round to another float type, but may not overflow it or become integers. Integers and bools become any type
// that holds every one of their values exactly. `dtype` is not float16. A rejection is worded to follow the array's
// name.
Tensor convert_elements(const Tensor& tensor, DType dtype);

}  // namespace camber
