// The field numbers are those of onnx.proto.
#include "compiler/onnx/file.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "artifact/byte_source.h"
#include "base/foreign_files.h"
#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/narrow_types.h"
#include "compiler/onnx/wire.h"

namespace camber::onnx {
namespace {

std::string_view domain_named(std::string_view name) { return name == "ai.onnx" ? std::string_view() : name; }

Dimension read_dimension(std::string_view message) {
  Dimension dimension;
  for (Fields fields(message); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint_field(1): dimension.size = fields.get_int64(); break;
      case bytes_field(2): dimension.symbol = fields.get_text(); break;
      default: fields.skip();
    }
  }
  if (dimension.size.value_or(0) < 0) dimension.size.reset();
  return dimension;
}

void read_tensor_type(std::string_view message, ValueInfo& info) {
  info.element_type = find_integer(message, 1);
  info.dtype = element_type_name(info.element_type);
  const std::string_view shape = find_text(message, 2);
  if (shape.data() == nullptr) return;
  info.shape.emplace();
  for (Fields fields(shape); fields.next(1, protozero::pbf_wire_type::length_delimited);) {
    info.shape->push_back(read_dimension(fields.get_text()));
  }
}

ValueInfo read_value_info(std::string_view message) {
  ValueInfo info;
  info.name = find_text(message, 1);
  info.dtype = element_type_name(0);
  for (Fields fields(find_text(message, 2)); fields.next();) {
    switch (fields.tag_and_type()) {
      case bytes_field(1): read_tensor_type(fields.get_text(), info); continue;
      case bytes_field(4): info.dtype = "sequence"; break;
      case bytes_field(5): info.dtype = "map"; break;
      case bytes_field(8): info.dtype = "sparse tensor"; break;
      case bytes_field(9): info.dtype = "optional"; break;
      default: break;
    }
    fields.skip();
  }
  return info;
}

void add_opset(std::string_view message, Opsets& opsets) {
  opsets[domain_named(find_text(message, 1))] = find_integer(message, 2);
}

std::vector<std::string_view> captures_of(const Body& body, std::span<const std::string_view> outputs) {
  std::unordered_set<std::string_view> seen = {""};
  for (const ValueInfo& input : body.inputs) seen.insert(input.name);
  for (const Node& node : body.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string_view> captures;
  const auto use = [&](std::string_view name) {
    if (!body.initializers.contains(name) && seen.insert(name).second) captures.push_back(name);
  };
  for (const Node& node : body.nodes) std::ranges::for_each(node.reads(), use);
  std::ranges::for_each(outputs, use);
  return captures;
}

// Counts what it reads, so that a small file cannot take much memory.
class Parser {
 public:
  explicit Parser(File& file) : file_(file) {}

  // Gives the graph's message.
  std::string_view read_model() {
    std::string_view graph;
    for (Fields fields(file_.bytes.text()); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(7): graph = fields.get_text(); break;
        case bytes_field(8): add_opset(fields.get_text(), file_.opsets); break;
        case bytes_field(14): file_.metadata.emplace(read_entry(fields.get_text())); break;
        case bytes_field(25): read_function(fields.get_text()); break;
        default: fields.skip();
      }
    }
    return graph;
  }

  void read_graph(std::string_view message, Body& body, int depth) {
    check_nesting(depth);
    std::vector<std::string_view> outputs;
    for (Fields fields(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): body.nodes.push_back(read_node(fields.get_text(), depth)); break;
        case bytes_field(5): {
          const std::string_view tensor = fields.get_text();
          body.initializers[find_text(tensor, 8)] = tensor;
          break;
        }
        case bytes_field(11): body.inputs.push_back(read_value_info(counted(fields.get_text()))); break;
        case bytes_field(12): {
          const std::string_view output = counted(fields.get_text());
          body.outputs.push_back(read_value_info(output));
          outputs.push_back(find_text(output, 1));
          break;
        }
        case bytes_field(15): file_.has_sparse_initializers = true; [[fallthrough]];
        default: fields.skip();
      }
    }
    if (depth > 0) {
      // A subgraph's inputs are given by position, so each outranks an initializer of its name.
      for (const ValueInfo& input : body.inputs) body.initializers.erase(input.name);
      body.captures = captures_of(body, outputs);
    }
    std::erase_if(body.inputs, [&](const ValueInfo& input) { return body.initializers.contains(input.name); });
  }

 private:
  std::string_view counted(std::string_view message) {
    if (++nodes_ > kMaxNodes) reject("the graph is over the limit of {} nodes", kMaxNodes);
    return message;
  }

  void read_function(std::string_view message) {
    Function& function =
        file_.functions[{domain_named(find_text(message, 10)), find_text(message, 1), find_text(message, 13)}];
    for (Fields fields(counted(message)); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(4): function.inputs.emplace_back().name = counted(fields.get_text()); break;
        case bytes_field(5): function.outputs.emplace_back().name = counted(fields.get_text()); break;
        case bytes_field(7): function.nodes.push_back(read_node(fields.get_text(), 0)); break;
        case bytes_field(9): add_opset(fields.get_text(), function.opsets); break;
        case bytes_field(11): function.defaults.push_back(read_attribute(fields.get_text(), 0)); break;
        default: fields.skip();
      }
    }
  }

  Node read_node(std::string_view message, int depth) {
    Node node{.message = counted(message)};
    for (Fields fields(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): node.inputs.push_back(fields.get_text()); break;
        case bytes_field(2): node.outputs.push_back(fields.get_text()); break;
        case bytes_field(3): node.name = fields.get_text(); break;
        case bytes_field(4): node.op_type = fields.get_text(); break;
        case bytes_field(5): node.attributes.push_back(read_attribute(fields.get_text(), depth)); break;
        case bytes_field(7): node.domain = domain_named(fields.get_text()); break;
        case bytes_field(8): node.overload = fields.get_text(); break;
        default: fields.skip();
      }
    }
    if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
    return node;
  }

  std::shared_ptr<const Body> read_subgraph(std::string_view message, int depth) {
    auto body = std::make_shared<Body>();
    read_graph(counted(message), *body, depth);
    return body;
  }

  Attribute read_attribute(std::string_view message, int depth) {
    if (++attributes_ > kMaxAttributes) reject("the graph is over the limit of {} attributes", kMaxAttributes);
    Attribute attribute;
    for (Fields fields(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): attribute.name = fields.get_text(); break;
        case varint_field(20): attribute.kind = static_cast<Attribute::Kind>(fields.get_int32()); break;
        case float_field(2):
        case float_field(7): attribute.floats.push_back(fields.get_float()); break;
        case bytes_field(7):
          for (const float value : fields.get_packed_float()) attribute.floats.push_back(value);
          break;
        case varint_field(3):
        case varint_field(8):
        case bytes_field(8): fields.append_integers(attribute.integers); break;
        case bytes_field(4):
        case bytes_field(5): attribute.bytes = fields.get_text(); break;
        case bytes_field(6): attribute.graph = read_subgraph(fields.get_text(), depth + 1); break;
        case bytes_field(9): attribute.strings.push_back(fields.get_text()); break;
        case bytes_field(21): attribute.reference = fields.get_text(); break;
        default: fields.skip();
      }
    }
    // A writer that follows proto3 leaves out a zero.
    if (attribute.kind == Attribute::Kind::Int) attribute.integers.resize(1);
    if (attribute.kind == Attribute::Kind::Float) attribute.floats.resize(1);
    return attribute;
  }

  File& file_;
  size_t nodes_ = 0;
  size_t attributes_ = 0;
};

// Gives what is wrong with the file, or nothing.
std::optional<std::string> parse(File& file) {
  constexpr const char* kTruncated = "it is truncated; copy or download it again";
  constexpr const char* kDamaged = "it is damaged; copy or download it again";
  std::string_view graph;
  try {
    Parser parser(file);
    graph = parser.read_model();
    // The opsets come after the graph, so a file that was cut between fields lacks them.
    if (graph.data() == nullptr || file.opsets.empty()) return kTruncated;
    parser.read_graph(graph, file, 0);
    return std::nullopt;
  } catch (const protozero::end_of_buffer_exception&) {
    return graph.empty() ? kTruncated : kDamaged;
  } catch (const protozero::exception&) {
    return kDamaged;
  }
}

}  // namespace

std::vector<std::string_view> Node::reads() const {
  std::vector<std::string_view> names = inputs;
  for (const Attribute& attribute : attributes) {
    if (attribute.graph) names.insert(names.end(), attribute.graph->captures.begin(), attribute.graph->captures.end());
  }
  return names;
}

const Function* File::function_for(const Node& node) const {
  const auto found = functions.find({node.domain, node.op_type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

int64_t File::opset_of(std::string_view domain) const {
  const auto found = opsets.find(domain);
  return found == opsets.end() ? 0 : found->second;
}

File read_file(const Path& path) {
  File file;
  file.bytes = read_whole(path);
  file.folder = path.parent_path();
  const std::string name = quoted_path(path);
  if (const auto foreign = describe_foreign_file(file.bytes.span())) {
    reject("{} is not an ONNX model: it is {}", name, *foreign);
  }
  if (file.bytes.size() > std::numeric_limits<uint32_t>::max()) {
    reject("{} is over 4 GiB; save the model with external data", name);
  }
  if (const auto fault = within(name, [&] { return parse(file); })) {
    if (!resembles_onnx(file.bytes.span())) reject("{} is not an ONNX model", name);
    reject("{} is not a whole ONNX model: {}", name, *fault);
  }
  return file;
}

std::string element_type_name(int64_t code) {
  if (is_dtype_code(code)) return std::string(name_of(static_cast<DType>(code)));
  if (const NarrowType* type = narrow_type(code)) return std::string(type->name);
  if (code == 0) return "undefined";
  if (code == 8) return "string";
  if (code == 14) return "complex64";
  if (code == 15) return "complex128";
  return formatted("type {}", code);
}

bool is_supported_type(int64_t code) { return is_dtype_code(code) || narrow_type(code) != nullptr; }

DType element_type(int64_t code) {
  if (const NarrowType* type = narrow_type(code)) return type->held_in;
  if (!is_dtype_code(code)) reject("the element type {} is not supported", element_type_name(code));
  return static_cast<DType>(code);
}

}  // namespace camber::onnx
