#include "compiler/backends/cpu/program.h"

#include <limits>

#include "artifact/kernel_abi.h"
#include "compiler/backends/cpu/kernel.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Enough to make up for starting clang, and few enough to keep several cores busy.
constexpr size_t kKernelsPerUnit = 8;

constexpr int64_t kMaxScratchFloats = int64_t{1} << 29;

Launch launch_of(const Graph& graph, NodeId id, const CpuKernel& kernel, const MemoryPlan& memory) {
  const Node& node = graph[id];
  if (kernel.schedule.tasks > std::numeric_limits<int32_t>::max()) reject("{} is too large", in_quotes(node.origin));
  if (kernel.schedule.scratch_floats > kMaxScratchFloats) {
    reject("{} would need {} MiB of scratch memory for each thread, and the limit is {}", in_quotes(node.origin),
           kernel.schedule.scratch_floats >> 18, kMaxScratchFloats >> 18);
  }
  Launch launch{.grid = {static_cast<uint32_t>(kernel.schedule.tasks), 1, 1},
                .ranges = {memory.places[id]},
                .label = formatted("{} {} {}", kernel.families, to_string(node.shape), node.origin),
                .flops = static_cast<uint64_t>(kernel.schedule.flops)};
  launch.ranges.front().written = true;
  for (const NodeId source : kernel.sources) launch.ranges.push_back(memory.places[source]);
  return launch;
}

std::vector<SourceFile> group_into_units(const std::vector<CpuKernel>& kernels) {
  std::vector<SourceFile> units;
  std::vector<const CpuKernel*> group;
  for (const CpuKernel& kernel : kernels) {
    group.push_back(&kernel);
    if (group.size() < kKernelsPerUnit && &kernel != &kernels.back()) continue;
    units.push_back({formatted("kernels_{}.cpp", units.size()), translation_unit(group)});
    group.clear();
  }
  return units;
}

}  // namespace

CpuProgram emit_program(const Graph& graph, const std::vector<Region>& regions, const MemoryPlan& memory,
                        const CpuTarget& target, const TileRank& tile_rank) {
  Variant variant{.target = std::string(target.name), .abi_version = abi::kVersion, .arena_bytes = memory.arena_bytes};
  std::vector<CpuKernel> distinct;
  std::map<std::string, uint32_t> numbers;
  for (const Region& region : regions) {
    CpuKernel kernel = emit_kernel(graph, region, target, 0);
    if (const int rank = tile_rank(kernel.symbol); rank > 0) kernel = emit_kernel(graph, region, target, rank);
    const auto [entry, is_new] = numbers.emplace(kernel.symbol, distinct.size());
    variant.launches.emplace_back(launch_of(graph, region.result(), kernel, memory)).kernel = entry->second;
    if (!is_new) continue;
    variant.kernels.push_back({kernel.symbol, byte_size(DType::F32, {kernel.schedule.scratch_floats})});
    distinct.push_back(std::move(kernel));
  }
  return {std::move(variant), group_into_units(distinct)};
}

}  // namespace camber::codegen
