#include "compiler/codegen/gpu/program.h"

#include <algorithm>
#include <limits>
#include <set>

#include "artifact/kernel_abi.h"
#include "compiler/codegen/gpu/chain_writer.h"
#include "compiler/codegen/scalar_printer.h"
#include "compiler/ir/access.h"

namespace camber::codegen {
namespace {

using namespace ir;

// Enough to make up for starting the compiler, and few enough to keep several cores busy.
constexpr size_t kKernelsPerModule = 6;

// A kernel that hands each of its blocks to one of a wave's chains.
struct WaveKernel {
  std::vector<ChainCode> chains;
  std::vector<NodeId> parameters;
  int64_t blocks = 0;
  int64_t shared_bytes = 0;
  std::string symbol;
  std::string source;
};

bool is_result(const Wave& wave, NodeId id) {
  return std::ranges::any_of(wave, [&](const Chain& chain) { return std::ranges::count(chain.results, id) > 0; });
}

WaveKernel write_wave(const Graph& graph, const Wave& wave, const Gpu& gpu) {
  WaveKernel kernel;
  const auto parameter = [&](NodeId id) {
    const auto number = std::ranges::find(kernel.parameters, id) - kernel.parameters.begin();
    if (number == std::ssize(kernel.parameters)) kernel.parameters.push_back(id);
    return formatted("p{}", number);
  };
  SourceWriter out(1);
  out.line("const int block = block_number();");
  for (const Chain& chain : wave) {
    const ChainCode& code = kernel.chains.emplace_back(write_chain(graph, chain, gpu));
    const std::string call =
        formatted("{}(block - {}, {});", code.name, kernel.blocks, joined(code.parameters, ", ", parameter));
    kernel.blocks += code.blocks;
    kernel.shared_bytes = std::max(kernel.shared_bytes, code.shared_bytes);
    if (kernel.blocks > std::numeric_limits<int32_t>::max()) {
      reject("{} is too large for a GPU", in_quotes(graph[chain.members.back()].origin));
    }
    out.line("{}{}", &chain == &wave.back() ? "" : formatted("if (block < {}) return ", kernel.blocks), call);
  }
  const std::string parameters = joined(kernel.parameters, ", ", [&](NodeId id) {
    return formatted("{}* {}", element_type(storage_type(graph[id])), parameter(id));
  });
  const std::string rest = formatted("({}) {{\n{}}}\n", parameters, out.text());
  const std::string& first = kernel.chains.front().name;
  kernel.symbol =
      formatted("{}_wave_{}", first.substr(0, first.find('_')), Fingerprint::of(bytes_of(rest)).hex().substr(0, 16));
  kernel.source = formatted("KERNEL {}{}", kernel.symbol, rest);
  return kernel;
}

Launch launch_of(const Graph& graph, const Wave& wave, const WaveKernel& kernel, const MemoryPlan& memory) {
  Launch launch{.grid = {static_cast<uint32_t>(kernel.blocks), 1, 1}, .block = {kBlockThreads, 1, 1}};
  for (const NodeId id : kernel.parameters) launch.ranges.emplace_back(memory.places[id]).written = is_result(wave, id);
  for (const ChainCode& code : kernel.chains) launch.flops += code.flops;
  const auto largest = std::ranges::max_element(kernel.chains, {}, &ChainCode::flops);
  const Node& node = graph[wave[largest - kernel.chains.begin()].members.back()];
  launch.label = formatted("{} {} {}", largest->families, to_string(node.shape), node.origin);
  if (wave.size() > 1) launch.label += formatted(" and {} more", wave.size() - 1);
  return launch;
}

std::string module_source(std::span<const WaveKernel> kernels) {
  std::string text = "#include \"compiler/kernels/gpu/prelude.h\"\n\nnamespace camber::kernels {\n";
  std::set<std::string> defined;
  for (const WaveKernel& kernel : kernels) {
    for (const ChainCode& code : kernel.chains) {
      if (defined.insert(code.name).second) text += "\n" + code.source;
    }
  }
  text += "\n}  // namespace camber::kernels\n\nusing namespace camber::kernels;\n";
  for (const WaveKernel& kernel : kernels) text += "\n" + kernel.source;
  return text;
}

}  // namespace

std::vector<MemoryUse> memory_uses(const std::vector<Wave>& waves) {
  std::vector<MemoryUse> uses;
  for (const Wave& wave : waves) {
    MemoryUse& use = uses.emplace_back();
    for (const Chain& chain : wave) {
      use.results.insert(use.results.end(), chain.results.begin(), chain.results.end());
      use.sources.insert(use.sources.end(), chain.sources.begin(), chain.sources.end());
    }
  }
  return uses;
}

GpuProgram emit_program(const Graph& graph, const std::vector<Wave>& waves, const MemoryPlan& memory, const Gpu& gpu) {
  GpuProgram program{.variant = {.abi_version = abi::kVersion, .arena_bytes = memory.arena_bytes}};
  Variant& variant = program.variant;
  std::vector<WaveKernel> distinct;
  std::map<std::string, uint32_t> numbers;
  for (const Wave& wave : waves) {
    WaveKernel kernel = write_wave(graph, wave, gpu);
    const auto [entry, is_new] = numbers.emplace(kernel.symbol, distinct.size());
    variant.launches.emplace_back(launch_of(graph, wave, kernel, memory)).kernel = entry->second;
    if (!is_new) continue;
    variant.kernels.push_back({kernel.symbol, static_cast<uint64_t>(kernel.shared_bytes),
                               static_cast<uint32_t>(distinct.size() / kKernelsPerModule)});
    distinct.push_back(std::move(kernel));
  }
  for (size_t first = 0; first < distinct.size(); first += kKernelsPerModule) {
    const auto kernels = std::span(distinct).subspan(first, std::min(kKernelsPerModule, distinct.size() - first));
    program.modules.push_back({formatted("kernels_{}.cu", program.modules.size()), module_source(kernels)});
  }
  return program;
}

}  // namespace camber::codegen
