#include "compiler/onnx/scope.h"

#include <algorithm>
#include <set>

#include "compiler/ir/interpreter.h"
#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

bool is_small(const ir::Node& node) {
  const auto fits = [](const Shape& shape) { return element_count(shape) <= kMaxKnownElements; };
  return fits(node.shape) && std::ranges::all_of(node.operands, fits, &ir::Operand::domain);
}

}  // namespace

Scope::Scope(const File& file, ir::Graph& graph) : graph_(graph), tensors_(file) {
  for (const auto& [name, message] : file.initializers) initializers_[name] = message;
}

void Scope::define(std::string_view name, const ir::Value& value) {
  check_rank(value.shape().size());
  if (initializers_.contains(name) || !values_.emplace(name, value).second) {
    reject("{} is defined twice", in_quotes(name));
  }
}

ir::Value Scope::find(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const auto stored = initializers_.find(name);
  if (stored == initializers_.end()) reject("no input, weight or node defines {}", in_quotes(name));
  const ir::Value weight =
      ir::constant(graph_, within("weight " + in_quotes(name), [&] { return tensors_.read(stored->second); }));
  graph_[weight.id].origin = name;
  return values_[stored->first] = weight;
}

bool Scope::is_knowable(ir::NodeId id) {
  while (std::ssize(knowable_) <= id) {
    const ir::Node& node = graph_.nodes[knowable_.size()];
    const auto knowable = [&](ir::NodeId source) -> bool { return knowable_[source]; };
    knowable_.push_back(!node.is<ir::Input>() && is_small(node) && std::ranges::all_of(sources_of(node), knowable));
  }
  return knowable_[id];
}

std::optional<Tensor> Scope::known(const ir::Value& value) {
  if (!is_knowable(value.id)) return std::nullopt;
  std::set<ir::NodeId> missing;  // in ascending order, sources come first
  for (std::vector<ir::NodeId> pending = {value.id}; !pending.empty();) {
    const ir::NodeId id = pending.back();
    pending.pop_back();
    if (known_.contains(id) || !missing.insert(id).second) continue;
    std::ranges::copy(sources_of(graph_[id]), std::back_inserter(pending));
  }
  for (const ir::NodeId id : missing) {
    known_.emplace(id, ir::evaluate(graph_[id], [&](ir::NodeId source) -> const Tensor& { return known_.at(source); }));
  }
  return known_.at(value.id);
}

}  // namespace camber::onnx
