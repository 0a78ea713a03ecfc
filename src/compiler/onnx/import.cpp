#include "compiler/onnx/import.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <set>

#include "compiler/onnx/context.h"
#include "compiler/onnx/inputs.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/operators.h"
#include "compiler/onnx/order.h"
#include "compiler/onnx/slices.h"

namespace camber {
namespace onnx {
namespace {

std::string describe(const Node& node, const File& file) {
  const std::string domain = node.domain.empty() ? "" : printable(node.domain) + " ";
  return formatted("node {} ({}{}, opset {})", in_quotes(node.name), domain, printable(node.op_type),
                   file.opset_of(node.domain));
}

void check_supported(const File& file) {
  std::vector<std::string> unsupported;
  for (const Node& node : file.nodes) {
    if (find_operator(node.domain, node.op_type) == nullptr) unsupported.push_back(describe(node, file));
  }
  if (!unsupported.empty()) {
    reject("camber does not support the operator of {} node(s):\n  {}", unsupported.size(),
           joined(unsupported, "\n  "));
  }
  const int64_t opset = file.opset_of("");
  const bool uses_opset = std::ranges::any_of(file.nodes, [](const Node& node) { return node.domain.empty(); });
  if (uses_opset && (opset < kOldestOpset || opset > kNewestOpset)) {
    reject("it uses opset {}, and camber reads opsets {} to {}; convert it with onnx.version_converter", opset,
           kOldestOpset, kNewestOpset);
  }
  if (file.has_sparse_initializers) reject("sparse weights are not supported");
  if (file.outputs.empty()) reject("the graph has no outputs");
}

void lower(const Node& node, int64_t opset, Scope& scope) {
  ir::Graph& graph = scope.graph();
  const ir::NodeId first = graph.size();
  Call call(node, opset, scope);
  call.finish(find_operator(node.domain, node.op_type)->lower(call));
  for (ir::NodeId id = first; id < graph.size(); ++id) {
    check_size(graph[id].dtype, graph[id].shape);
    if (graph[id].origin.empty()) graph[id].origin = node.name;
  }
}

ir::Port output_port(const ValueInfo& output, const ModelOptions& options, const NoteSink& note, Scope& scope) {
  const ir::Value value = scope.find(output.name);
  const DType declared = output.element_type == 0 ? value.dtype() : element_type(output.element_type);
  if (widened(declared) != value.dtype()) {
    reject("it is declared as {}, but the graph computes {}", output.dtype, name_of(value.dtype()));
  }
  if (!fits(value.shape(), output)) {
    const std::string mismatch =
        formatted("is declared as {}, but the graph computes {}", to_string(*output.shape), to_string(value.shape()));
    // Exporters often free an input's size and leave the output's as it was traced.
    if (options.shapes.empty()) reject("it {}", mismatch);
    note(formatted("output {} {}", in_quotes(output.name), mismatch));
  }
  return {output.name, value.id, declared};
}

ir::Graph build_graph(const File& file, const ModelOptions& options, const NoteSink& note) {
  ir::Graph graph;
  Scope scope(file, graph);
  define_inputs(file, options, note, scope);
  for (const Node* node : in_dependency_order(file.nodes)) {
    within(describe(*node, file), [&] { lower(*node, file.opset_of(""), scope); });
  }
  std::set<std::string_view> listed;
  for (const ValueInfo& output : file.outputs) {
    if (!listed.insert(output.name).second) continue;
    graph.outputs.push_back(
        within("output " + in_quotes(output.name), [&] { return output_port(output, options, note, scope); }));
  }
  return graph;
}

std::string sha256_of(const SharedBytes& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return joined(digest, "", [](unsigned byte) { return formatted("{:02x}", byte); });
}

}  // namespace
}  // namespace onnx

Model import_onnx(const Path& path, const ModelOptions& options, const NoteSink& note) {
  const onnx::File file = onnx::read_file(path);
  return onnx::within(in_quotes(path.string()), [&] {
    onnx::check_supported(file);
    Model model{.graph = onnx::build_graph(file, options, note), .metadata = file.metadata};
    const Shape& sliced = model.graph[model.graph.outputs.front().node].shape;
    model.output_slices = onnx::output_slices_of(file.metadata, sliced.empty() ? 1 : sliced.back());
    model.sources = {{path.filename().string(), onnx::sha256_of(file.bytes), file.metadata}};
    return model;
  });
}

}  // namespace camber
