// The parts of an ONNX file that camber uses. Names and tensor data are views into the mapped file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/onnx/describe.h"

namespace camber::onnx {

// A TensorProto that is not yet decoded, so that one of an unsupported type matters only if it is used.
struct StoredTensor {
  std::string_view name;
  std::string_view message;
};

struct Attribute {
  // AttributeProto's numbers. Graphs, and so anything nested, are never read.
  enum class Kind : int32_t { Float = 1, Int = 2, String = 3, Tensor = 4, Floats = 6, Ints = 7 };

  std::string_view name;
  Kind kind = {};
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::string_view bytes;  // of a string, or of a tensor's message
};

struct Node {
  std::string_view name;    // the first output's, if the file gives none
  std::string_view domain;  // empty for the default domain
  std::string_view op_type;
  std::vector<std::string_view> inputs;  // an omitted one has an empty name; likewise an output
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
};

struct ValueInfo : DeclaredTensor {
  int64_t element_type = 0;
};

struct File {
  SharedBytes bytes;
  Path folder;
  std::map<std::string_view, int64_t> opsets;  // by domain
  Properties metadata;
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<ValueInfo> inputs;  // without those that have an initializer
  std::vector<ValueInfo> outputs;
  bool has_sparse_initializers = false;

  int64_t opset_of(std::string_view domain) const;  // 0 if the file does not import it
};

File read_file(const Path& path);

// The name of any of ONNX's element types, and the type itself for those that camber supports.
std::string element_type_name(int64_t code);
DType element_type(int64_t code);

}  // namespace camber::onnx
