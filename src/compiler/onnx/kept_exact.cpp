#include "compiler/onnx/kept_exact.h"

#include <map>
#include <set>

#include "compiler/ir/contractions.h"
#include "compiler/onnx/file.h"

namespace camber {
namespace {

struct Names {
  std::set<std::string> nodes;
  std::map<std::string, std::string> producers;  // by tensor

  void add(const onnx::Body& body) {
    for (const onnx::Node& node : body.nodes) {
      nodes.emplace(node.name);
      for (const std::string_view output : node.outputs) producers.emplace(output, node.name);
      for (const onnx::Attribute& attribute : node.attributes) {
        if (attribute.graph) add(*attribute.graph);
      }
    }
  }
};

}  // namespace

bool is_open_to_fast(const ir::Node& node) { return is_contraction(node) && node.arithmetic == ir::kFloat32Arithmetic; }

void check_kept_names(std::span<const Path> files, std::span<const std::string> names) {
  if (names.empty()) return;
  Names known;
  for (const Path& path : files) {
    const onnx::File file = onnx::read_file(path);
    known.add(file);
    for (const auto& [key, function] : file.functions) known.add(function);
  }
  for (const std::string& name : names) {
    if (known.nodes.contains(name)) continue;
    const auto producer = known.producers.find(name);
    if (producer == known.producers.end()) reject("--keep-exact names {}, which is not a node", in_quotes(name));
    reject("--keep-exact names {}, which is a tensor and not a node; the node {} gives it", in_quotes(name),
           in_quotes(producer->second));
  }
}

}  // namespace camber
