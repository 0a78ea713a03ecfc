#include "cli/inspect.h"
#include "cli/json.h"

namespace camber::cli {
namespace {

void print_tensors(std::string_view title, const std::vector<DeclaredTensor>& tensors) {
  print_section(title, "<<<", tensors, [](const DeclaredTensor& tensor) {
    return Row{printable(tensor.name), tensor.dtype, tensor.shape ? printable(to_string(*tensor.shape)) : "any shape"};
  });
}

void print_text(const OnnxDescription& model) {
  print_line("ONNX model, opset {}, {} nodes", model.opset, model.node_count);
  print_tensors("inputs", model.inputs);
  print_tensors("outputs", model.outputs);
  print_slices(model.output_slices);
  print_properties("metadata", model.metadata);
}

}  // namespace

void inspect_onnx(const Path& file, bool as_json) {
  const OnnxDescription model = describe_onnx(file);
  as_json ? print_json(model) : print_text(model);
}

}  // namespace camber::cli
