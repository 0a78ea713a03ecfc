// The fast Fourier transform, as a few matrix products with small tables.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

struct Fourier {
  int sign = -1;      // of the exponent; an inverse transform has 1, and is not scaled
  int64_t bins = 0;   // how many results are wanted, from the first
  int64_t parts = 2;  // 1 for only their real parts
};

// `x` is [rows, parts, length], with one part if it is real, or else the real and the imaginary one. Gives
// [rows, wanted.parts, wanted.bins]. The work for a row grows as length * log(length).
Value fourier_transform(const Value& x, const Fourier& wanted);

}  // namespace camber::onnx
