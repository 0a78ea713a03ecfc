#include "compiler/onnx/order.h"

#include <algorithm>
#include <unordered_map>

namespace camber::onnx {

std::vector<const Node*> in_dependency_order(const std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view output : nodes[i].outputs) {
      if (!output.empty()) producers.emplace(output, i);
    }
  }

  enum class State : uint8_t { Unseen, Open, Placed };
  std::vector<State> states(nodes.size(), State::Unseen);
  std::vector<std::vector<std::string_view>> unvisited(nodes.size());  // of the names that each reads, last first
  std::vector<size_t> path;  // a stack of our own, since a chain can be as long as the file
  const auto visit = [&](size_t i) {
    if (states[i] == State::Open) reject("the graph has a cycle through node {}", in_quotes(nodes[i].name));
    if (states[i] == State::Placed) return;
    states[i] = State::Open;
    unvisited[i] = nodes[i].reads();
    std::ranges::reverse(unvisited[i]);
    path.push_back(i);
  };

  std::vector<const Node*> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    for (visit(root); !path.empty();) {
      const size_t i = path.back();
      if (!unvisited[i].empty()) {
        const auto producer = producers.find(unvisited[i].back());
        unvisited[i].pop_back();
        if (producer != producers.end()) visit(producer->second);
      } else {
        states[i] = State::Placed;
        order.push_back(&nodes[i]);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace camber::onnx
