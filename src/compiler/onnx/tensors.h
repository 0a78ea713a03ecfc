// Decoding the tensors of an ONNX file.
#pragma once

#include <map>
#include <string_view>

#include "compiler/onnx/file.h"

namespace camber::onnx {

struct StoredTensor {
  int64_t element_type = 0;  // ONNX's code
  Shape shape;
  SharedBytes bytes;
};

class TensorReader {
 public:
  explicit TensorReader(const File& file) : file_(file) {}

  // Raw and external data stay where they are mapped. Only the typed fields are copied.
  StoredTensor read(std::string_view message);

 private:
  SharedBytes external_data(const Properties& entries, size_t size);

  const File& file_;
  std::map<Path, SharedBytes> mapped_;
};

// The file that holds a tensor's data, relative to the model's folder, unless the model holds it itself.
std::optional<Path> external_location(std::string_view message);

}  // namespace camber::onnx
