#include "compiler/onnx/data_files.h"

#include "base/chunk_names.h"
#include "compiler/onnx/tensors.h"

namespace camber {
namespace {

void add_data_file(std::string_view tensor, std::set<Path>& files) try {
  if (const std::optional<Path> location = onnx::external_location(tensor)) files.insert(*location);
} catch (const Error&) {
  return;  // a faulty tensor matters only if it is used, and the import then names it
}

void add_data_files(const onnx::Body& body, std::set<Path>& files) {
  for (const auto& entry : body.initializers) add_data_file(entry.second, files);
  for (const onnx::Node& node : body.nodes) {
    for (const onnx::Attribute& attribute : node.attributes) {
      if (attribute.kind == onnx::Attribute::Kind::Tensor) add_data_file(attribute.bytes, files);
      if (attribute.graph) add_data_files(*attribute.graph, files);
    }
  }
}

}  // namespace

std::set<Path> external_data_names(const Path& path) {
  const onnx::File file = onnx::read_file(path);
  std::set<Path> files;
  add_data_files(file, files);
  for (const auto& entry : file.functions) add_data_files(entry.second, files);
  return files;
}

std::set<Path> external_data_files(const Path& path) {
  std::set<Path> files;
  for (const Path& name : external_data_names(path)) {
    const Path file = path.parent_path() / name;
    std::error_code unreadable;
    if (exists(file, unreadable) || chunked_name(file)) files.insert(file);
  }
  return files;
}

}  // namespace camber
