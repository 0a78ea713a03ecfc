#include "compiler/backends/gpu/program.h"

#include <algorithm>
#include <limits>
#include <set>

#include "compiler/backends/gpu/group_writer.h"
#include "compiler/emit/source_writer.h"
#include "compiler/ir/access.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

// A kernel hands each of its blocks to one of its launch's groups.
struct KernelCode {
  std::vector<GroupCode> groups;
  Launch launch;
  KernelText text;
  std::string symbol;
};

void add_parameter(const Schedule& schedule, const ScheduledLaunch& launch, NodeId id, const Dialect& dialect,
                   KernelCode& kernel) {
  Range& range = kernel.launch.ranges.emplace_back(schedule.places[id]);
  range.written = std::ranges::any_of(launch.groups, [&](const FusionGroup& group) { return group.holds(id); });
  if (schedule.images.contains(id)) range.image = schedule.images.at(id);
  const Storage storage{.type = storage_type((*schedule.graph)[id]), .image = range.image};
  const size_t number = kernel.launch.ranges.size() - 1;
  kernel.text.parameters +=
      formatted("{}{} p{}", number == 0 ? "" : ", ", dialect.type_of(storage, range.written), number);
}

// It is named for its largest group, or for one that a device may have to refuse.
void describe(const Graph& graph, const ScheduledLaunch& launch, KernelCode& kernel) {
  for (const FusionGroup& group : launch.groups) kernel.launch.flops += flops_of(graph, group);
  const auto largest = std::ranges::max_element(launch.groups, {}, [&](const FusionGroup& group) {
    return std::pair(kernel.groups[&group - launch.groups.data()].uses_float64, flops_of(graph, group));
  });
  kernel.launch.label = label_of(graph, *largest);
  for (const FusionGroup& group : launch.groups) {
    if (&group != &*largest) kernel.launch.label += "; " + label_of(graph, group);
  }
}

KernelCode write_kernel(const Schedule& schedule, const ScheduledLaunch& launch, const Dialect& dialect) {
  KernelCode kernel{.text = {.threads = launch.threads}};
  std::map<NodeId, size_t> numbers;
  const auto parameter = [&](NodeId id) {
    const auto [entry, is_new] = numbers.emplace(id, numbers.size());
    if (is_new) add_parameter(schedule, launch, id, dialect, kernel);
    return formatted("p{}", entry->second);
  };
  const bool by_phase = runs_by_phase(schedule, launch);
  int phases = 1;
  int64_t blocks = 0;
  for (const FusionGroup& group : launch.groups) {
    const GroupCode& code = kernel.groups.emplace_back(write_group(schedule, launch, group, dialect));
    blocks += code.blocks;
    kernel.text.shared_bytes = std::max(kernel.text.shared_bytes, code.shared_bytes);
    if (by_phase) phases = std::max(phases, code.phases);
    if (blocks > std::numeric_limits<int32_t>::max())
      reject("{} is too large for a GPU", in_quotes((*schedule.graph)[group.nodes.back().id].origin));
  }
  SourceWriter out(1);
  for (int phase = 0; phase < phases; ++phase) {
    if (phase > 0) out.line("sync_block();");
    for (int64_t first = 0; const GroupCode& code : kernel.groups) {
      const std::string call =
          formatted("{}(block - {}, thread, {}{}{})", code.name, first, by_phase ? formatted("{}, ", phase) : "",
                    code.shared_bytes > 0 ? "shared, " : "", joined(code.parameters, ", ", parameter));
      first += code.blocks;
      out.line("{}{}{};", &code == &kernel.groups.front() ? "" : "else ",
               &code == &kernel.groups.back() ? "" : formatted("if (block < {}) ", first),
               phase < code.phases ? call : "(void)0");
    }
  }
  kernel.text.body = out.text();
  kernel.text.runs_in_pairs = blocks > launch.cores && std::ranges::any_of(launch.groups, [](const FusionGroup& group) {
                                return group.nodes.front().tiling.stages > 1;
                              });
  kernel.launch.grid[0] = static_cast<uint32_t>(blocks);
  kernel.launch.block[0] = static_cast<uint32_t>(launch.threads);
  describe(*schedule.graph, launch, kernel);
  const Fingerprint content = Fingerprint::of(bytes_of(dialect.kernel("", kernel.text)));
  kernel.symbol = formatted("{}_kernel_{}", launch.groups[0].nodes[0].kernel->name, content.hex().substr(0, 16));
  return kernel;
}

std::string module_source(std::span<const KernelCode> kernels, const Dialect& dialect) {
  std::string functions;
  std::string entries;
  std::set<std::string> defined;
  for (const KernelCode& kernel : kernels) {
    for (const GroupCode& code : kernel.groups) {
      if (defined.insert(code.name).second) functions += "\n" + code.source;
    }
    entries += "\n" + dialect.kernel(kernel.symbol, kernel.text);
  }
  return dialect.module(functions, entries);
}

}  // namespace

Program emit_program(const Schedule& schedule, const Dialect& dialect) {
  Program program;
  const size_t per_module = dialect.kernels_per_module();
  std::vector<KernelCode> distinct;
  for (const ScheduledLaunch& launch : schedule.launches) {
    KernelCode code = write_kernel(schedule, launch, dialect);
    const Kernel kernel = {code.symbol, static_cast<uint64_t>(code.text.shared_bytes),
                           static_cast<uint32_t>(distinct.size() / per_module),
                           std::ranges::any_of(code.groups, &GroupCode::uses_float64)};
    if (program.add(code.launch, kernel)) distinct.push_back(std::move(code));
  }
  for (size_t first = 0; first < distinct.size(); first += per_module) {
    const auto kernels = std::span(distinct).subspan(first, std::min(per_module, distinct.size() - first));
    program.sources.push_back({formatted("kernels_{}.{}", program.sources.size(), dialect.file_extension()),
                               module_source(kernels, dialect)});
  }
  return program;
}

}  // namespace camber::codegen::gpu
