// One node as the source of one CPU kernel.
#pragma once

#include <string>
#include <vector>

#include "compiler/codegen/cpu/target.h"
#include "compiler/ir/graph.h"

namespace camber::codegen {

// How a kernel is to be launched.
struct Schedule {
  std::string_view family;
  int64_t tasks = 1;
  int64_t scratch_floats = 0;
  int64_t flops = 0;
};

struct CpuKernel {
  std::string symbol;  // follows from the source, so equal kernels share it
  std::string source;
  std::vector<ir::NodeId> sources;  // the arguments after the first, which is the result
  Schedule schedule;
};

// Weights must be packed.
CpuKernel emit_kernel(const ir::Graph& graph, const ir::Node& node, const CpuTarget& target);

// A source file that holds these kernels.
std::string translation_unit(const std::vector<const CpuKernel*>& kernels);

}  // namespace camber::codegen
