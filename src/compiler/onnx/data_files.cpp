#include "compiler/onnx/data_files.h"

#include "base/chunk_names.h"
#include "compiler/onnx/tensors.h"

namespace camber {
namespace {

void add_data_file(std::string_view tensor, const Path& folder, std::set<Path>& files) try {
  std::error_code unreadable;
  const std::optional<Path> location = onnx::external_location(tensor);
  if (!location) return;
  const Path file = folder / *location;
  if (exists(file, unreadable) || chunked_name(file)) files.insert(file);
} catch (const Error&) {
  return;  // a faulty tensor matters only if it is used, and the import then names it
}

void add_data_files(const onnx::Body& body, const Path& folder, std::set<Path>& files) {
  for (const auto& entry : body.initializers) add_data_file(entry.second, folder, files);
  for (const onnx::Node& node : body.nodes) {
    for (const onnx::Attribute& attribute : node.attributes) {
      if (attribute.kind == onnx::Attribute::Kind::Tensor) add_data_file(attribute.bytes, folder, files);
      if (attribute.graph) add_data_files(*attribute.graph, folder, files);
    }
  }
}

}  // namespace

std::set<Path> external_data_files(const Path& path) {
  const onnx::File file = onnx::read_file(path);
  std::set<Path> files;
  add_data_files(file, file.folder, files);
  for (const auto& entry : file.functions) add_data_files(entry.second, file.folder, files);
  return files;
}

}  // namespace camber
