// One region as the source of one CPU kernel.
#pragma once

#include <string>
#include <vector>

#include "compiler/backends/cpu/target.h"
#include "compiler/schedule/regions.h"

namespace camber::codegen {

// How a kernel is to be launched.
struct Schedule {
  std::string_view family;
  int64_t tasks = 1;
  int64_t scratch_floats = 0;
  int64_t flops = 0;
};

struct CpuKernel {
  std::string symbol;    // follows from the source, so equal kernels share it
  std::string families;  // of the members, for profiles
  std::string source;
  std::vector<ir::NodeId> sources;  // the arguments after the first, which is the result
  Schedule schedule;
};

// `rank` picks among the tiles that were considered, 0 being the one that is expected to be fastest.
CpuKernel emit_kernel(const ir::Graph& graph, const Region& region, const CpuTarget& target, int rank);

// A source file that holds these kernels.
std::string translation_unit(const std::vector<const CpuKernel*>& kernels);

}  // namespace camber::codegen
