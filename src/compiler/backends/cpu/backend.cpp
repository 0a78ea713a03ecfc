#include "compiler/backends/backend.h"

#include <algorithm>
#include <array>

#include "artifact/cpu_targets.h"
#include "compiler/backends/cpu/micro_kernels.h"
#include "compiler/backends/cpu/program.h"
#include "compiler/backends/cpu/toolchain.h"
#include "compiler/passes/bytes.h"
#include "compiler/passes/matmuls.h"
#include "compiler/passes/powers.h"
#include "compiler/passes/resizes.h"
#include "compiler/passes/siblings.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen {
namespace {

struct Processor {
  std::string_view name;
  std::string_view triple;
  std::string_view architecture;
  int64_t lanes = 0;
  int64_t registers = 0;
  Features features = 0;
  int64_t cache_bytes = 1 << 20;
  double widening_cycles = 0;
  std::string_view tuning;
};

constexpr std::string_view kX86 = "x86_64-linux-gnu";
constexpr Features kX86Features = kInt16Pairs | kCheapTransforms;

constexpr auto kProcessors = std::to_array<Processor>({
    {"x86-64-v2", kX86, "x86-64-v2", 4, 15, kX86Features},  // without FMA, each product needs a register
    {"x86-64-v3", kX86, "x86-64-v3", 8, 16, kX86Features | kAvx2Bytes},
    {"x86-64-v4", kX86, "x86-64-v4", 16, 32, kX86Features},
    // clang spills a tile that fills the last two registers, and any at all if it schedules for an in-order core.
    {"aarch64", "aarch64-linux-gnu", "armv8-a", 4, 30, kPairedLoads, 1 << 20, 1, "neoverse-n1"},
});

// Instructions that only some models gain by. Each makes one more target of a processor, and later ones are better.
struct Extension {
  std::string_view processor;
  std::string_view name;
  Features added = 0;
  Features implied = 0;
  std::string_view architecture;
  int64_t cache_bytes = 0;  // if every processor that has it has more than is typical
};

constexpr auto kExtensions = std::to_array<Extension>({
    {"x86-64-v3", "vnni", kVnni, 0, "x86-64-v3+avxvnni"},
    {"x86-64-v4", "vnni", kVnni, 0, "x86-64-v4+avx512vnni"},
    {"x86-64-v4", "amx", kAmx, kVnni, "x86-64-v4+avx512vnni+amx-tile+amx-int8", 2 << 20},
    {"aarch64", "fp16", kFloat16Vectors, 0, "armv8-a+fp16"},
    {"aarch64", "dotprod", kDotProduct, kFloat16Vectors, "armv8-a+fp16+dotprod"},
    {"aarch64", "i8mm", kI8mm, kFloat16Vectors | kDotProduct, "armv8-a+fp16+dotprod+i8mm"},
});

Target extended(Target target, const Extension& extension) {
  target.name += formatted("+{}", extension.name);
  target.features |= extension.added | extension.implied;
  target.architecture = extension.architecture;
  target.cache_bytes = std::max(target.cache_bytes, extension.cache_bytes);
  target.fused_bytes = target.cache_bytes * 3 / 4;
  return target;
}

Target target_of(const Processor& processor) {
  return {.name = std::string(processor.name),
          .kind = Target::Kind::Cpu,
          .features = processor.features,
          .cores = 16,
          .lanes = processor.lanes,
          .registers = processor.registers,
          .cache_bytes = processor.cache_bytes,
          .fused_bytes = processor.cache_bytes * 3 / 4,
          .launch_cost = 200'000,  // the few microseconds of handing a task to another thread
          .widening_cycles = processor.widening_cycles,
          .triple = processor.triple,
          .architecture = processor.architecture,
          .tuning = processor.tuning};
}

class CpuBackend final : public Backend {
 public:
  std::vector<std::string> names() const override {
    std::vector<std::string> all = {"host", "x86-64"};
    for (const Processor& processor : kProcessors) all.emplace_back(processor.name);
    return all;
  }

  std::vector<Target> targets_named(const std::string& name, const PresentGpu& present_gpu) const override {
    const std::optional<std::string> wanted = name == "host" ? present_target(present_gpu) : name;
    if (!wanted) fail(ErrorKind::Environment, "camber has no target for this processor; name one with --target");
    std::vector<Target> targets;
    for (const Processor& processor : kProcessors) {
      const bool is_wanted = processor.name == *wanted || (name == "x86-64" && processor.triple == kX86);
      if (is_wanted) targets.push_back(target_of(processor));
      for (const Extension& extension : kExtensions) {
        if (extension.processor != processor.name) continue;
        Target target = extended(target_of(processor), extension);
        if (target.name == name) return {target};
        target.extension = extension.added;
        if (is_wanted && (name != "host" || std::ranges::count(supported_cpu_variants(), target.name) > 0))
          targets.push_back(std::move(target));
      }
    }
    return targets;
  }

  std::optional<std::string> present_target(const PresentGpu& /*present_gpu*/) const override {
    const std::vector<std::string> supported = supported_cpu_targets();
    return supported.empty() ? std::nullopt : std::optional(supported.front());
  }

  std::span<const passes::Pass> passes() const override {
    static constexpr auto kPasses = std::to_array<passes::Pass>({
        {"multiply_before_resizing", passes::multiply_before_resizing},
        {"flatten_patches", [](ir::Graph& graph) { passes::flatten_patches(graph, kPanelWidth); }},
        {"store_powers", passes::store_powers},
        {"merge_siblings", [](ir::Graph& graph) { passes::merge_siblings(graph, kPanelWidth); }},
        {"store_in_bytes", passes::store_in_bytes},
    });
    return kPasses;
  }

  MicroKernels micro_kernels() const override { return cpu::micro_kernels(); }
  Program emit(const Schedule& schedule) const override { return cpu::emit_program(schedule); }
  std::unique_ptr<Toolchain> toolchain(const Target& target) const override { return std::make_unique<Clang>(target); }
};

}  // namespace

const Backend& cpu_backend() {
  static const CpuBackend kBackend;
  return kBackend;
}

}  // namespace camber::codegen
