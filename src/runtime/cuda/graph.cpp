#include "runtime/cuda/graph.h"

#include <algorithm>

namespace camber::cuda {

Graph::Graph(const Stream& stream, std::span<const Call> calls, Bases bases)
    : stream_(stream),
      calls_(calls),
      graph_(stream.context(), driver().create_graph, 0U),
      bound_(bases.begin(), bases.end()) {
  for (const Call& call : calls) values_.resize(std::max(values_.size(), call.arguments.size()));
  for (Address& value : values_) pointers_.push_back(&value);
}

Graph::Graph(const Stream& stream, std::span<const Call> calls, Bases bases, const Dependencies& dependencies,
             Edges edges)
    : Graph(stream, calls, bases) {
  const bool is_programmatic = edges == Edges::Programmatic && driver().add_edges.exists();
  for (size_t index = 0; index < calls.size(); ++index) {
    std::vector<NodeHandle> earlier;
    for (const uint32_t other : dependencies[index]) earlier.push_back(nodes_[other]);
    if (!is_programmatic) {
      add_call(calls[index], earlier);
      continue;
    }
    NodeHandle node = add_call(calls[index], {});
    for (NodeHandle other : earlier) driver().add_edges(graph_.get(), &other, &node, &kProgrammaticEdge, 1);
  }
  instantiate();
}

Graph::Graph(const Stream& stream, std::span<const Call> calls, Bases bases, std::span<const Event> events)
    : Graph(stream, calls, bases) {
  NodeHandle mark = nullptr;
  driver().add_event_node(&mark, graph_.get(), nullptr, 0, events[0].get());
  for (size_t index = 0; index < calls.size(); ++index) {
    NodeHandle node = add_call(calls[index], {&mark, 1});
    driver().add_event_node(&mark, graph_.get(), &node, 1, events[index + 1].get());
  }
  instantiate();
}

void Graph::bind(Bases bases) {
  if (!is_half_patched_ && std::ranges::equal(bases, bound_)) return;
  const bool patches_all = std::exchange(is_half_patched_, true);
  const auto has_moved = [&](const Argument& argument) { return bases[argument.base] != bound_[argument.base]; };
  for (size_t index = 0; index < calls_.size(); ++index) {
    if (!patches_all && std::ranges::none_of(calls_[index].arguments, has_moved)) continue;
    const KernelNode node = node_for(calls_[index], bases);
    driver().patch_kernel_node(executable_->get(), nodes_[index], &node);
  }
  std::ranges::copy(bases, bound_.begin());
  is_half_patched_ = false;
}

KernelNode Graph::node_for(const Call& call, Bases bases) {
  std::ranges::transform(call.arguments, values_.begin(),
                         [&](const Argument& argument) { return bases[argument.base] + argument.offset; });
  KernelNode node = call.node;
  node.parameters = pointers_.data();
  return node;
}

NodeHandle Graph::add_call(const Call& call, std::span<const NodeHandle> earlier) {
  const KernelNode node = node_for(call, bound_);
  driver().add_kernel_node(&nodes_.emplace_back(), graph_.get(), earlier.data(), earlier.size(), &node);
  return nodes_.back();
}

void Graph::instantiate() {
  executable_.emplace(stream_.context(), driver().instantiate_graph, graph_.get(), 0ULL);
  driver().upload_graph(executable_->get(), stream_.get());
}

}  // namespace camber::cuda
