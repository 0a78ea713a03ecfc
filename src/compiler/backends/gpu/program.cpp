#include "compiler/backends/gpu/program.h"

#include <algorithm>
#include <limits>
#include <set>

#include "artifact/kernel_abi.h"
#include "compiler/backends/gpu/chain_writer.h"
#include "compiler/backends/gpu/dialect.h"
#include "compiler/emit/source_writer.h"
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
  KernelText text;
  std::string symbol;
};

bool is_result(const Wave& wave, NodeId id) {
  return std::ranges::any_of(wave, [&](const Chain& chain) { return std::ranges::count(chain.results, id) > 0; });
}

// For a rank above 0. More blocks give smaller tiles, and fewer give larger ones.
Gpu ranked(Gpu gpu, int rank) {
  constexpr std::array<std::pair<int64_t, double>, 7> kSizes = {
      {{256, 4}, {256, 0.25}, {128, 1}, {128, 4}, {128, 0.25}, {64, 4}, {64, 0.25}}};
  const auto [threads, crowding] = kSizes[(rank - 1) % kSizes.size()];
  gpu.blocks = static_cast<int64_t>(static_cast<double>(gpu.blocks * gpu.threads) * crowding) / threads;
  gpu.threads = threads;
  return gpu;
}

std::optional<Image> image_of(const Images& images, NodeId id) {
  return images.contains(id) ? std::optional(images.at(id)) : std::nullopt;
}

WaveKernel write_wave(const Graph& graph, const Wave& wave, const Images& images, const Gpu& gpu) {
  WaveKernel kernel{.text = {.threads = gpu.threads}};
  const auto parameter = [&](NodeId id) {
    const auto number = std::ranges::find(kernel.parameters, id) - kernel.parameters.begin();
    if (number == std::ssize(kernel.parameters)) kernel.parameters.push_back(id);
    return formatted("p{}", number);
  };
  const bool by_phase = gpu.shares_barriers && wave.size() > 1;
  int phases = 1;
  for (const Chain& chain : wave) {
    const ChainCode& code = kernel.chains.emplace_back(write_chain(graph, chain, images, gpu, by_phase));
    kernel.blocks += code.blocks;
    kernel.text.shared_bytes = std::max(kernel.text.shared_bytes, code.shared_bytes);
    if (by_phase) phases = std::max(phases, code.phases);
    if (kernel.blocks > std::numeric_limits<int32_t>::max()) {
      reject("{} is too large for a GPU", in_quotes(graph[chain.members.back()].origin));
    }
  }
  SourceWriter out(1);
  for (int phase = 0; phase < phases; ++phase) {
    if (phase > 0) out.line("sync_block();");
    for (int64_t first = 0; const ChainCode& code : kernel.chains) {
      const std::string call =
          formatted("{}(block - {}, thread, {}{}{})", code.name, first, by_phase ? formatted("{}, ", phase) : "",
                    code.shared_bytes > 0 ? "shared, " : "", joined(code.parameters, ", ", parameter));
      first += code.blocks;
      out.line("{}{}{};", &code == &kernel.chains.front() ? "" : "else ",
               &code == &kernel.chains.back() ? "" : formatted("if (block < {}) ", first),
               phase < code.phases ? call : "(void)0");
    }
  }
  kernel.text.body = out.text();
  kernel.text.parameters = joined(kernel.parameters, ", ", [&](NodeId id) {
    const Storage storage{.type = storage_type(graph[id]), .image = image_of(images, id)};
    return formatted("{} {}", gpu.dialect->type_of(storage, is_result(wave, id)), parameter(id));
  });
  const std::string& first = kernel.chains.front().name;
  const Fingerprint content = Fingerprint::of(bytes_of(gpu.dialect->kernel("", kernel.text)));
  kernel.symbol = formatted("{}_wave_{}", first.substr(0, first.find('_')), content.hex().substr(0, 16));
  return kernel;
}

Launch launch_of(const Graph& graph, const Wave& wave, const WaveKernel& kernel, const MemoryPlan& memory,
                 const Images& images) {
  Launch launch{.grid = {static_cast<uint32_t>(kernel.blocks), 1, 1},
                .block = {static_cast<uint32_t>(kernel.text.threads), 1, 1}};
  for (const NodeId id : kernel.parameters) {
    Range& range = launch.ranges.emplace_back(memory.places[id]);
    range.written = is_result(wave, id);
    range.image = image_of(images, id);
  }
  for (const ChainCode& code : kernel.chains) launch.flops += code.flops;
  // It is named for its largest chain, or for one that a device may have to refuse.
  const auto largest = std::ranges::max_element(
      kernel.chains, {}, [](const ChainCode& code) { return std::pair(code.uses_float64, code.flops); });
  const Node& node = graph[wave[largest - kernel.chains.begin()].members.back()];
  launch.label = formatted("{} {} {}", largest->families, to_string(node.shape), node.origin);
  if (wave.size() > 1) launch.label += formatted(" and {} more", wave.size() - 1);
  return launch;
}

std::string module_source(std::span<const WaveKernel> kernels, const Dialect& dialect) {
  std::string functions;
  std::string entries;
  std::set<std::string> defined;
  for (const WaveKernel& kernel : kernels) {
    for (const ChainCode& code : kernel.chains) {
      if (defined.insert(code.name).second) functions += "\n" + code.source;
    }
    entries += "\n" + dialect.kernel(kernel.symbol, kernel.text);
  }
  return dialect.module(functions, entries);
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

GpuProgram emit_program(const Graph& graph, const std::vector<Wave>& waves, const MemoryPlan& memory, const Gpu& gpu,
                        const std::function<int(const std::string& symbol)>& rank_of) {
  const Images images = gpu.is_mobile ? choose_images(graph) : Images();
  GpuProgram program{.variant = {.abi_version = abi::kVersion, .arena_bytes = memory.arena_bytes}};
  Variant& variant = program.variant;
  std::vector<WaveKernel> distinct;
  std::map<std::string, uint32_t> numbers;
  for (const Wave& wave : waves) {
    WaveKernel kernel = write_wave(graph, wave, images, gpu);
    if (const int rank = rank_of(kernel.symbol); rank > 0) kernel = write_wave(graph, wave, images, ranked(gpu, rank));
    const auto [entry, is_new] = numbers.emplace(kernel.symbol, distinct.size());
    variant.launches.emplace_back(launch_of(graph, wave, kernel, memory, images)).kernel = entry->second;
    if (!is_new) continue;
    variant.kernels.push_back({kernel.symbol, static_cast<uint64_t>(kernel.text.shared_bytes),
                               static_cast<uint32_t>(distinct.size() / kKernelsPerModule),
                               std::ranges::any_of(kernel.chains, &ChainCode::uses_float64)});
    distinct.push_back(std::move(kernel));
  }
  for (size_t first = 0; first < distinct.size(); first += kKernelsPerModule) {
    const auto kernels = std::span(distinct).subspan(first, std::min(kKernelsPerModule, distinct.size() - first));
    program.modules.push_back({formatted("kernels_{}.{}", program.modules.size(), gpu.dialect->file_extension()),
                               module_source(kernels, *gpu.dialect)});
  }
  return program;
}

}  // namespace camber::codegen
