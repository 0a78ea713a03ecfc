#include "compiler/compile.h"

#include <algorithm>
#include <array>

#include "artifact/chunks.h"
#include "base/os/cores.h"
#include "base/version.h"
#include "compiler/backends/cpu/program.h"
#include "compiler/backends/cpu/toolchain.h"
#include "compiler/backends/cuda/nvrtc.h"
#include "compiler/backends/gpu/program.h"
#include "compiler/backends/opencl/forms.h"
#include "compiler/ir/print.h"
#include "compiler/onnx/data_files.h"
#include "compiler/passes/pipeline.h"
#include "compiler/targets.h"

namespace camber {
namespace {

using namespace codegen;

constexpr std::array kPrecisions = {Precision::Exact, Precision::Fast};

template <class Target>
std::vector<Target> with_precision(const std::vector<Resolved<Target>>& targets, Precision precision) {
  std::vector<Target> alike;
  for (const Resolved<Target>& resolved : targets) {
    if (resolved.precision == precision) alike.push_back(resolved.target);
  }
  return alike;
}

struct GpuWeights {
  uint32_t section = 0;
  ConstantPool pool;
};

class Compilation {
 public:
  Compilation(const Model& model, const CompileOptions& options)
      : model_(model),
        options_(options),
        cache_(options.note),
        plan_{.compiler_version = version(),
              .interface = model.interface(),
              .sources = model.sources,
              .options = options.model} {}

  void embed(const Path& model) {
    plan_.embedded.push_back({model.filename(), true, add_section(map_parts(model))});
    for (const Path& data : external_data_files(model)) {
      plan_.embedded.push_back(
          {absolute(data).lexically_relative(absolute(model).parent_path()), false, add_section(map_parts(data))});
    }
  }

  void run(const Targets& targets, const Path& artifact, std::optional<size_t> chunks = std::nullopt) {
    ir::Graph graph = model_.graph;
    dump("imported", graph);
    optimise(passes::shared_passes(), graph);
    for (const Precision precision : kPrecisions) {
      const std::vector<CudaTarget> alike = with_precision(targets.cuda, precision);
      if (!alike.empty()) add_cuda_variants(graph, alike, precision);
    }
    if (targets.opencl) add_opencl_variants(graph, *targets.opencl);
    if (!targets.cpu.empty()) optimise(passes::cpu_passes(), graph);
    const auto is_x86 = [](const auto& resolved) { return resolved.target.has_int16_products; };
    if (!targets.cpu.empty() && std::ranges::all_of(targets.cpu, is_x86)) optimise(passes::x86_passes(), graph);
    for (const Precision precision : kPrecisions) {
      const std::vector<CpuTarget> alike = with_precision(targets.cpu, precision);
      if (alike.empty()) continue;
      if (precision == Precision::Fast) optimise(passes::fast_x86_passes(), graph);
      add_cpu_variants(graph, alike, precision);
    }
    write_artifact(artifact, plan_, sections_, chunks);
  }

 private:
  void dump(std::string_view stage, const ir::Graph& graph) {
    if (!options_.dump_folder) return;
    write_sources(*options_.dump_folder,
                  std::array{SourceFile{formatted("{:02}_{}.txt", dumps_++, stage), to_string(graph)}});
  }

  void dump(const std::string& target, const std::vector<SourceFile>& sources) const {
    if (!options_.dump_folder) return;
    write_sources(*options_.dump_folder / target, sources);
    write_sources(*options_.dump_folder / target, embedded_headers());
  }

  void optimise(std::span<const passes::Pass> list, ir::Graph& graph) {
    passes::run(list, graph, [&](std::string_view name, const ir::Graph& result) { dump(name, result); });
  }

  uint32_t next_section() const { return static_cast<uint32_t>(sections_.size()); }

  uint32_t add_section(SectionPieces pieces) {
    sections_.push_back(std::move(pieces));
    return next_section() - 1;
  }

  // Targets of one precision share their regions, their memory plan and their weights.
  void add_cpu_variants(const ir::Graph& graph, const std::vector<CpuTarget>& targets, Precision precision) {
    const Toolchain toolchain;
    const std::vector<Region> regions = find_regions(graph);
    ConstantPool weights;
    const MemoryPlan memory = plan_memory(graph, memory_uses(graph, regions), model_.states, weights, next_section());
    add_section(weights.pieces());
    for (const CpuTarget& target : targets) {
      const std::string name(target.name);
      const auto tile_rank = [&](const std::string& kernel) { return options_.tile_rank(name, kernel); };
      CpuProgram program = emit_program(graph, regions, memory, target, tile_rank);
      dump(name, program.units);
      const SharedBytes code = toolchain.build(std::move(program.units), target, jobs(), cache_, progress_of(name));
      program.variant.precision = precision;
      program.variant.toolchain = toolchain.version();
      program.variant.code = {{CodeFormat::Elf, add_section({code})}};
      plan_.variants.push_back(std::move(program.variant));
    }
  }

  void add_cuda_variants(ir::Graph graph, const std::vector<CudaTarget>& targets, Precision precision) {
    optimise(passes::gpu_passes(), graph);
    optimise(passes::cuda_passes(precision), graph);
    GpuWeights weights{add_section({})};
    for (const CudaTarget& target : targets) {
      const Nvrtc nvrtc(target);
      const auto default_tiles = [](const std::string&) { return 0; };
      auto [variant, modules] = emit_for_gpu(graph, target.name(), target.gpu(), weights, default_tiles);
      variant.precision = precision;
      variant.toolchain = nvrtc.version();
      for (const CudaModule& module : nvrtc.build(modules, jobs(), cache_, progress_of(variant.target))) {
        variant.code.push_back({CodeFormat::Cubin, add_section({module.cubin})});
        variant.code.push_back({CodeFormat::Ptx, add_section({module.ptx})});
      }
      plan_.variants.push_back(std::move(variant));
    }
  }

  // The driver builds these, so the artifact holds their source.
  void add_opencl_variants(ir::Graph graph, Precision precision) {
    optimise(passes::gpu_passes(), graph);
    optimise(passes::opencl_passes(precision), graph);
    GpuWeights weights{add_section({})};
    for (const OpenClForm& form : opencl_forms()) {
      const std::string name(form.target);
      const auto tile_rank = [&](const std::string& kernel) { return options_.tile_rank(name, kernel); };
      auto [variant, modules] = emit_for_gpu(graph, name, form.gpu, weights, tile_rank);
      variant.precision = precision;
      variant.toolchain = "OpenCL C 1.2";
      for (SourceFile& module : modules) {
        variant.code.push_back({CodeFormat::OpenClC, add_section({SharedBytes::adopt(std::move(module.text))})});
      }
      plan_.variants.push_back(std::move(variant));
    }
  }

  // Variants that come from one graph share their weights, but their waves depend on the chip.
  GpuProgram emit_for_gpu(const ir::Graph& graph, const std::string& target, const Gpu& gpu, GpuWeights& weights,
                          const TileRank& tile_rank) {
    const std::vector<Wave> waves = find_waves(graph, gpu);
    const MemoryPlan memory = plan_memory(graph, memory_uses(waves), model_.states, weights.pool, weights.section);
    sections_[weights.section] = weights.pool.pieces();
    GpuProgram program = emit_program(graph, waves, memory, gpu, tile_rank);
    program.variant.target = target;
    dump(target, program.modules);
    return program;
  }

  int jobs() const { return options_.jobs > 0 ? options_.jobs : static_cast<int>(usable_cores()); }

  std::function<void(int, int)> progress_of(const std::string& target) const {
    return [this, stage = "compiling for " + target](int done, int total) { options_.progress(stage, done, total); };
  }

  const Model& model_;
  const CompileOptions& options_;
  KernelCache cache_;
  Plan plan_;
  std::vector<SectionPieces> sections_;
  int dumps_ = 0;
};

}  // namespace

void compile(const Model& model, const Path& artifact, const CompileOptions& options, std::span<const Path> embedded) {
  Compilation compilation(model, options);
  for (const Path& file : embedded) compilation.embed(file);
  compilation.run(resolve_targets(options), artifact, options.chunks);
}

}  // namespace camber
