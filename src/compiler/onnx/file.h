// The parts of an ONNX file that camber uses. Names and tensor data are views into the mapped file.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/onnx/describe.h"

namespace camber::onnx {

struct Body;

struct Attribute {
  // AttributeProto's numbers.
  enum class Kind : int32_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8
  };

  std::string_view name;
  Kind kind = Kind::Undefined;
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<std::string_view> strings;
  std::string_view bytes;  // of a string, or of a tensor's message
  std::shared_ptr<const Body> graph;
  std::string_view reference;  // in a function, the caller's attribute that this one stands for
};

struct Node {
  std::string_view message;
  std::string_view name;    // the first output's, if the file gives none
  std::string_view domain;  // empty for the default domain
  std::string_view op_type;
  std::string_view overload;
  std::vector<std::string_view> inputs;  // an omitted one has an empty name; likewise an output
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;

  // The inputs, and the outer names that its subgraphs use.
  std::vector<std::string_view> reads() const;
};

struct ValueInfo : DeclaredTensor {
  int64_t element_type = 0;
};

// A graph, a subgraph or the inside of a function.
struct Body {
  std::vector<Node> nodes;
  // TensorProtos by name. They are not yet decoded, so that one of an unsupported type matters only if it is used.
  std::unordered_map<std::string_view, std::string_view> initializers;
  std::vector<ValueInfo> inputs;  // without those that have an initializer
  std::vector<ValueInfo> outputs;
  std::vector<std::string_view> captures;  // of a subgraph: the names that it uses and does not define
};

using Opsets = std::map<std::string_view, int64_t>;  // by domain

struct Function : Body {
  Opsets opsets;
  std::vector<Attribute> defaults;
};

struct File : Body {
  SharedBytes bytes;
  Path folder;
  Opsets opsets;
  Properties metadata;
  std::map<std::array<std::string_view, 3>, Function> functions;  // by domain, name and overload
  bool has_sparse_initializers = false;

  int64_t opset_of(std::string_view domain) const;       // 0 if the file does not import it
  const Function* function_for(const Node& node) const;  // null if the file defines none
};

File read_file(const Path& path);

// The name of any of ONNX's element types, and the type that holds it for those that camber supports.
std::string element_type_name(int64_t code);
bool is_supported_type(int64_t code);
DType element_type(int64_t code);

}  // namespace camber::onnx
