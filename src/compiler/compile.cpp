#include "compiler/compile.h"

#include <array>

#include "base/cores.h"
#include "base/version.h"
#include "compiler/codegen/cpu/program.h"
#include "compiler/codegen/cpu/toolchain.h"
#include "compiler/ir/print.h"
#include "compiler/passes/pipeline.h"
#include "compiler/targets.h"

namespace camber {
namespace {

using namespace codegen;

constexpr uint32_t kCpuWeightsSection = 0;

ir::Graph optimised_for_cpus(ir::Graph graph, const CompileOptions& options) {
  const auto total = static_cast<int>(passes::shared_passes().size() + passes::cpu_passes().size());
  int done = 0;
  const passes::AfterPass report = [&](std::string_view name, const ir::Graph& result) {
    if (options.dump_folder) {
      write_sources(*options.dump_folder,
                    std::array{SourceFile{formatted("{:02}_{}.txt", done, name), to_string(result)}});
    }
    options.progress("optimising", done++, total);
  };
  report("imported", graph);
  passes::run(passes::shared_passes(), graph, report);
  passes::run(passes::cpu_passes(), graph, report);
  return graph;
}

void compile_for(const std::vector<CpuTarget>& targets, const Model& model, const Path& artifact,
                 const CompileOptions& options) {
  const Toolchain toolchain;
  const ir::Graph graph = optimised_for_cpus(model.graph, options);
  ConstantPool weights;
  const MemoryPlan memory = plan_memory(graph, model.states, weights, kCpuWeightsSection);

  Plan plan{.compiler_version = version(),
            .interface = model.interface(),
            .sources = model.sources,
            .options = options.model};
  std::vector<SectionPieces> sections = {weights.pieces()};
  KernelCache cache(options.note);
  for (const CpuTarget& target : targets) {
    CpuProgram program = emit_program(graph, memory, target);
    if (options.dump_folder) {
      write_sources(*options.dump_folder / target.name, program.units);
      write_sources(*options.dump_folder / target.name, embedded_headers());
    }
    const std::string stage = formatted("compiling for {}", target.name);
    program.variant.toolchain = toolchain.version();
    program.variant.code = {{CodeFormat::Elf, static_cast<uint32_t>(sections.size())}};
    sections.push_back(
        {toolchain.build(std::move(program.units), target, options.jobs > 0 ? options.jobs : usable_cores(), cache,
                         [&](int done, int total) { options.progress(stage, done, total); })});
    plan.variants.push_back(std::move(program.variant));
  }
  write_artifact(artifact, plan, sections);
}

}  // namespace

void compile(const std::vector<Path>& files, const Path& artifact, const CompileOptions& options) {
  const std::vector<CpuTarget> targets = resolve_targets(options);
  compile_for(targets, load_model(files, options.model, options.note), artifact, options);
}

void compile(const Model& model, const Path& artifact, const CompileOptions& options) {
  compile_for(resolve_targets(options), model, artifact, options);
}

}  // namespace camber
