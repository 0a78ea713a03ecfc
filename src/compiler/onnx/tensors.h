// Decoding the tensors of an ONNX file.
#pragma once

#include <map>
#include <string_view>

#include "compiler/onnx/file.h"

namespace camber::onnx {

class TensorReader {
 public:
  explicit TensorReader(const File& file) : file_(file) {}

  // Raw and external data stay where they are mapped. Only the typed fields are copied.
  Tensor read(std::string_view message);

 private:
  SharedBytes external_data(const Properties& entries, size_t size);

  const File& file_;
  std::map<Path, SharedBytes> mapped_;
};

}  // namespace camber::onnx
