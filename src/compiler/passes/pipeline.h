// Passes rewrite a graph for no machine in particular. Each keeps the values of the graph's outputs, in storage order,
// and may change their shapes.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "compiler/ir/graph.h"

namespace camber::passes {

// A pass may append nodes and leave dead ones behind: the graph is tidied after each.
struct Pass {
  std::string_view name;
  void (*run)(ir::Graph&);
};

// The list. A back end may add a few, which suit its kind of machine and run before the outputs are given storage.
std::span<const Pass> shared_passes();
std::span<const Pass> final_passes();

using AfterPass = std::function<void(std::string_view name, const ir::Graph&)>;
void run(std::span<const Pass> passes, ir::Graph& graph, const AfterPass& after);

}  // namespace camber::passes
