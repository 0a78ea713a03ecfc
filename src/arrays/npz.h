// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/tensor.h"

namespace camber {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// The arrays in the file's order, compressed or not. A wrong or damaged file is bad input.
std::vector<NamedTensor> read_npz(const Path& path);

// Uncompressed, and straight from the tensors' bytes, which may be mapped files of any size. The file appears whole or
// not at all, and depends on nothing but `arrays`.
void write_npz(const Path& path, std::span<const NamedTensor> arrays);

}  // namespace camber
