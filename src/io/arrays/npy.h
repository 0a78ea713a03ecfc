// NumPy's .npy format.
#pragma once

#include <string>

#include "base/files.h"
#include "base/tensor.h"

namespace camber {

// Takes either byte order and either axis order, and gives native elements with the last axis contiguous. A rejection
// is worded to follow the array's name.
Tensor parse_npy(const SharedBytes& bytes);

// For reading an array in pieces: its first kNpyPrefixSize bytes give the size of its header, themselves included.
inline constexpr size_t kNpyPrefixSize = 12;
size_t npy_header_size(const SharedBytes& prefix);

struct NpyLayout {
  DType dtype = DType::F32;
  Shape shape;
  bool is_native = true;  // the data lies as a tensor's does
};

NpyLayout parse_npy_header(const SharedBytes& header, uint64_t data_size);

// What numpy.save makes of one ASCII string.
std::string parse_npy_text(const SharedBytes& bytes);

Tensor read_npy(const Path& path);

// What goes in front of a tensor's bytes to make a .npy file of them.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace camber
