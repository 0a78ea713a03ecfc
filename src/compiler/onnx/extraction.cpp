#include "compiler/onnx/extraction.h"

#include <algorithm>
#include <set>

namespace camber::onnx {
namespace {

using Producers = std::unordered_map<std::string_view, const Node*>;

void require_tensor(const File& file, const Producers& producers, const std::string& name) {
  const bool is_input = std::ranges::count(file.inputs, name, &ValueInfo::name) > 0;
  if (is_input || producers.contains(name) || file.initializers.contains(name)) return;
  const auto node = std::ranges::find(file.nodes, name, &Node::name);
  if (node == file.nodes.end()) reject("--extract names {}, which is not a tensor of the main graph", in_quotes(name));
  reject("--extract names {}, which is a node and not a tensor; it gives {}", in_quotes(name),
         joined(node->outputs, ", ", in_quotes));
}

ValueInfo output_named(const File& file, const std::string& name) {
  const auto declared = std::ranges::find(file.outputs, name, &ValueInfo::name);
  return declared != file.outputs.end() ? *declared : ValueInfo{{.name = name}};
}

}  // namespace

void extract(File& file, const std::vector<std::string>& tensors, const Properties& states) {
  Producers producers;
  for (const Node& node : file.nodes) {
    for (const std::string_view output : node.outputs) {
      if (!output.empty()) producers.emplace(output, &node);
    }
  }
  std::vector<ValueInfo> outputs;
  for (const std::string& name : tensors) {
    require_tensor(file, producers, name);
    outputs.push_back(output_named(file, name));
  }

  std::set<std::string_view> needed;
  for (std::vector<std::string_view> pending(tensors.begin(), tensors.end()); !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (name.empty() || !needed.insert(name).second) continue;
    if (const auto producer = producers.find(name); producer != producers.end()) {
      std::ranges::copy(producer->second->reads(), std::back_inserter(pending));
    }
    const auto state = states.find(std::string(name));
    if (state == states.end() || std::ranges::count(file.outputs, state->second, &ValueInfo::name) == 0) continue;
    outputs.push_back(output_named(file, state->second));
    pending.emplace_back(state->second);
  }

  const auto is_needed = [&](std::string_view name) { return needed.contains(name); };
  std::erase_if(file.nodes, [&](const Node& node) { return std::ranges::none_of(node.outputs, is_needed); });
  std::erase_if(file.inputs, [&](const ValueInfo& input) { return !is_needed(input.name); });
  // The slices describe the model's own first output.
  if (file.outputs.empty() || file.outputs.front().name != tensors.front()) file.metadata.erase("output_slices");
  file.outputs = std::move(outputs);
}

}  // namespace camber::onnx
