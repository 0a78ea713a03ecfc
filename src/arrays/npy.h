// NumPy's .npy format.
#pragma once

#include <string>

#include "base/files.h"
#include "base/tensor.h"

namespace camber {

// Takes either byte order and either axis order, and gives native elements with the last axis contiguous. A rejection
// is worded to follow the array's name.
Tensor parse_npy(const SharedBytes& bytes);

// What numpy.save makes of one ASCII string.
std::string parse_npy_text(const SharedBytes& bytes);

Tensor read_npy(const Path& path);

// What goes in front of a tensor's bytes to make a .npy file of them.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace camber
