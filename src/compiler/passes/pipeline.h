// The lists of passes. Each pass keeps the values of the graph's outputs, in storage order, and may change their
// shapes.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "artifact/plan.h"
#include "compiler/ir/graph.h"

namespace camber::passes {

// A pass may append nodes and leave dead ones behind: the graph is tidied after each.
struct Pass {
  std::string_view name;
  void (*run)(ir::Graph&);
};

// Run once, whatever the targets.
std::span<const Pass> shared_passes();

// Run once for all CPU targets, which therefore share their weights.
std::span<const Pass> cpu_passes();

// Run after those if every CPU target is an x86 one, so that they still share their weights.
std::span<const Pass> x86_passes();

// Run after those, for the x86 targets whose precision is `fast`.
std::span<const Pass> fast_x86_passes();

// Run once for all GPU targets of one precision.
std::span<const Pass> gpu_passes();

// Run after those.
std::span<const Pass> cuda_passes(Precision precision);
std::span<const Pass> opencl_passes(Precision precision);

using AfterPass = std::function<void(std::string_view name, const ir::Graph&)>;
void run(std::span<const Pass> passes, ir::Graph& graph, const AfterPass& after);

}  // namespace camber::passes
