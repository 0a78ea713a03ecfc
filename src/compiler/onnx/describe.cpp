#include "compiler/onnx/describe.h"

#include "compiler/onnx/context.h"
#include "compiler/onnx/file.h"
#include "compiler/onnx/slices.h"

namespace camber {
namespace {

std::optional<int64_t> last_extent(const std::vector<onnx::ValueInfo>& outputs) {
  if (outputs.empty()) return std::nullopt;
  const auto& shape = outputs.front().shape;
  return shape && !shape->empty() ? shape->back().size : std::nullopt;
}

}  // namespace

OnnxDescription describe_onnx(const Path& path) {
  const onnx::File file = onnx::read_file(path);
  const auto read_slices = [&] { return onnx::output_slices_of(file.metadata, last_extent(file.outputs)); };
  return {.inputs = {file.inputs.begin(), file.inputs.end()},
          .outputs = {file.outputs.begin(), file.outputs.end()},
          .metadata = file.metadata,
          .output_slices = onnx::within(quoted_path(path), read_slices),
          .opset = file.opset_of(""),
          .node_count = std::ssize(file.nodes)};
}

std::string to_string(const std::vector<Dimension>& shape) {
  const auto describe = [](const Dimension& dimension) -> std::string {
    if (dimension.size) return std::to_string(*dimension.size);
    return dimension.symbol.empty() ? "?" : printable(dimension.symbol);
  };
  return "[" + joined(shape, ",", describe) + "]";
}

}  // namespace camber
