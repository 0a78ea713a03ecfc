#include "compiler/backends/cpu/program.h"

#include <limits>

#include "compiler/backends/cpu/kernel_writer.h"

namespace camber::codegen::cpu {
namespace {

// Enough to make up for starting clang, and few enough to keep several cores busy.
constexpr size_t kKernelsPerUnit = 8;

constexpr int64_t kMaxScratchBytes = int64_t{2} << 30;

Launch launch_of(const Schedule& schedule, const FusionGroup& group, const KernelCode& code) {
  const std::string name = in_quotes((*schedule.graph)[group.nodes.back().id].origin);
  const ScheduledNode& first = group.nodes.front();
  const ir::Size own = has_run_time_sizes((*schedule.graph)[first.id]) ? first.tiling.tasks : first.tiling.grid.count();
  const int64_t tasks = group.band_rows > 0 ? group.bands : group.bands > 0 ? std::ssize(group.openings) : own.bound();
  if (tasks > std::numeric_limits<int32_t>::max()) reject("{} is too large", name);
  if (code.scratch_bytes > kMaxScratchBytes) {
    reject("{} would need {} MiB of scratch memory for each thread, and the limit is {}", name,
           code.scratch_bytes >> 20, kMaxScratchBytes >> 20);
  }
  Launch launch{.grid = {static_cast<uint32_t>(tasks), 1, 1},
                .label = label_of(*schedule.graph, group),
                .flops = flops_of(*schedule.graph, group)};
  for (const ir::NodeId id : code.arguments) launch.ranges.push_back(schedule.places[id]);
  launch.ranges.front().written = true;
  return launch;
}

std::string translation_unit(std::span<const std::string> kernels) {
  std::string includes;
  for (const SourceFile& header : embedded_headers()) {
    if (header.name == kMemoryFunctionsHeader || !header.name.starts_with("compiler/backends/cpu/")) continue;
    includes += formatted("#include \"{}\"\n", header.name);
  }
  return formatted("{}\nnamespace camber::kernels {{\n\n{}\n}}\n", includes, joined(kernels, "\n"));
}

}  // namespace

Program emit_program(const Schedule& schedule) {
  Program program;
  std::vector<std::string> distinct;
  for (const ScheduledLaunch& launch : schedule.launches) {
    KernelCode code = write_kernel(schedule, launch);
    if (program.add(launch_of(schedule, launch.groups.front(), code),
                    {code.symbol, static_cast<uint64_t>(code.scratch_bytes)}))
      distinct.push_back(std::move(code.source));
  }
  for (size_t first = 0; first < distinct.size(); first += kKernelsPerUnit) {
    const auto kernels = std::span(distinct).subspan(first, std::min(kKernelsPerUnit, distinct.size() - first));
    program.sources.push_back({formatted("kernels_{}.cpp", program.sources.size()), translation_unit(kernels)});
  }
  return program;
}

}  // namespace camber::codegen::cpu
