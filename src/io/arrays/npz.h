// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <functional>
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

// Uncompressed. The file appears whole or not at all, and depends on nothing but `arrays`.
void write_npz(const Path& path, std::span<const NamedTensor> arrays);

// An array that need not fit in memory. `read` passes all its bytes to the sink, in order, each time that it is called.
struct StreamedArray {
  using Sink = std::function<void(std::span<const std::byte> block)>;

  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  std::function<void(const Sink&)> read;
};

// The archive's `comment` is text that NumPy passes over.
inline constexpr size_t kLongestNpzComment = UINT16_MAX;
void write_streamed_npz(const Path& path, std::span<const StreamedArray> arrays, std::string_view comment = "");

}  // namespace camber
