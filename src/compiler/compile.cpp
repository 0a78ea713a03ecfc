#include "compiler/compile.h"

#include <algorithm>
#include <array>

#include "base/cores.h"
#include "base/version.h"
#include "compiler/codegen/cpu/program.h"
#include "compiler/codegen/cpu/toolchain.h"
#include "compiler/ir/print.h"
#include "compiler/onnx/data_files.h"
#include "compiler/passes/pipeline.h"
#include "compiler/targets.h"

namespace camber {
namespace {

using namespace codegen;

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
    plan_.embedded.push_back({model.filename(), true, add_section({map_file(model)})});
    for (const Path& data : external_data_files(model)) {
      plan_.embedded.push_back(
          {absolute(data).lexically_relative(absolute(model).parent_path()), false, add_section({map_file(data)})});
    }
  }

  void run(const std::vector<ResolvedTarget>& targets, const Path& artifact) {
    ir::Graph graph = model_.graph;
    dump("imported", graph);
    optimise(passes::shared_passes(), graph);
    optimise(passes::cpu_passes(), graph);
    for (const Precision precision : {Precision::Exact, Precision::Fast}) {
      std::vector<ResolvedTarget> alike;
      std::ranges::copy_if(targets, std::back_inserter(alike),
                           [&](const ResolvedTarget& target) { return target.precision == precision; });
      if (alike.empty()) continue;
      if (precision == Precision::Fast) optimise(passes::fast_x86_passes(), graph);
      add_variants(graph, alike);
    }
    write_artifact(artifact, plan_, sections_);
  }

 private:
  void dump(std::string_view stage, const ir::Graph& graph) {
    if (!options_.dump_folder) return;
    write_sources(*options_.dump_folder,
                  std::array{SourceFile{formatted("{:02}_{}.txt", dumps_++, stage), to_string(graph)}});
  }

  void optimise(std::span<const passes::Pass> list, ir::Graph& graph) {
    passes::run(list, graph, [&](std::string_view name, const ir::Graph& result) { dump(name, result); });
  }

  uint32_t add_section(SectionPieces pieces) {
    sections_.push_back(std::move(pieces));
    return static_cast<uint32_t>(sections_.size() - 1);
  }

  // Targets of one precision share their regions, their memory plan and their weights.
  void add_variants(const ir::Graph& graph, const std::vector<ResolvedTarget>& targets) {
    const std::vector<Region> regions = find_regions(graph);
    ConstantPool weights;
    const MemoryPlan memory =
        plan_memory(graph, regions, model_.states, weights, static_cast<uint32_t>(sections_.size()));
    add_section(weights.pieces());
    for (const ResolvedTarget& target : targets) {
      const auto tile_rank = [&](const std::string& kernel) {
        return options_.tile_rank(std::string(target.cpu.name), kernel);
      };
      CpuProgram program = emit_program(graph, regions, memory, target.cpu, tile_rank);
      program.variant.precision = target.precision;
      program.variant.toolchain = toolchain_.version();
      program.variant.code = {{CodeFormat::Elf, add_section({build(std::move(program.units), target.cpu)})}};
      plan_.variants.push_back(std::move(program.variant));
    }
  }

  SharedBytes build(std::vector<SourceFile> units, const CpuTarget& target) {
    if (options_.dump_folder) {
      write_sources(*options_.dump_folder / target.name, units);
      write_sources(*options_.dump_folder / target.name, embedded_headers());
    }
    const std::string stage = formatted("compiling for {}", target.name);
    const int jobs = options_.jobs > 0 ? options_.jobs : static_cast<int>(usable_cores());
    return toolchain_.build(std::move(units), target, jobs, cache_,
                            [&](int done, int total) { options_.progress(stage, done, total); });
  }

  const Model& model_;
  const CompileOptions& options_;
  Toolchain toolchain_;
  KernelCache cache_;
  Plan plan_;
  std::vector<SectionPieces> sections_;
  int dumps_ = 0;
};

}  // namespace

void compile(const std::vector<Path>& files, const Path& artifact, const CompileOptions& options) {
  const std::vector<ResolvedTarget> targets = resolve_targets(options);
  const Model model = load_model(files, options.model, options.note);
  Compilation compilation(model, options);
  if (options.retargetable) {
    for (const Path& file : files) compilation.embed(file);
  }
  compilation.run(targets, artifact);
}

void compile(const Model& model, const Path& artifact, const CompileOptions& options) {
  Compilation(model, options).run(resolve_targets(options), artifact);
}

}  // namespace camber
