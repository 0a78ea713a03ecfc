#include "compiler/compile.h"

#include <algorithm>
#include <array>

#include "artifact/chunks.h"
#include "artifact/kernel_abi.h"
#include "base/os/cores.h"
#include "base/version.h"
#include "compiler/ir/print.h"
#include "compiler/onnx/data_files.h"
#include "compiler/schedules.h"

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
    plan_.embedded.push_back({model.filename(), true, add_section(map_parts(model))});
    for (const Path& data : external_data_files(model)) {
      plan_.embedded.push_back(
          {absolute(data).lexically_relative(absolute(model).parent_path()), false, add_section(map_parts(data))});
    }
  }

  void run(const Path& artifact) {
    dump("imported", model_.graph);
    for_each_schedule(model_, options_, std::bind_front(&Compilation::add_variant, this),
                      [&](std::string_view pass, const ir::Graph& graph) { dump(pass, graph); });
    write_artifact(artifact, plan_, sections_, options_.chunks);
  }

 private:
  void add_variant(const ResolvedTarget& resolved, const Schedule& schedule) {
    const auto& [owner, target, precision] = resolved;
    const std::unique_ptr<Toolchain> toolchain = owner->backend.toolchain(target);
    Program program = owner->backend.emit(schedule);
    dump(schedule, program);

    Variant variant{.target = target.name,
                    .precision = precision,
                    .abi_version = abi::kVersion,
                    .toolchain = toolchain->version(),
                    .kernels = std::move(program.kernels),
                    .launches = std::move(program.launches),
                    .loops = schedule.loops,
                    .arena_bytes = schedule.arena_bytes};
    const uint32_t weights = section_of(schedule.constants);
    for (Launch& launch : variant.launches) {
      for (Range& range : launch.ranges) {
        if (range.space == Space::Constant) range.index = weights;
      }
    }
    const int jobs = options_.jobs > 0 ? options_.jobs : static_cast<int>(usable_cores());
    const auto progress = [&](int done, int total) {
      options_.progress("compiling for " + variant.target, done, total);
    };
    for (const CodePiece& piece : toolchain->build(std::move(program.sources), jobs, cache_, progress))
      variant.code.push_back({piece.format, add_section({piece.bytes})});
    plan_.variants.push_back(std::move(variant));
  }

  void dump(std::string_view pass, const ir::Graph& graph) {
    if (!options_.dump_folder) return;
    write_sources(*options_.dump_folder,
                  std::array{SourceFile{formatted("{:02}_{}.txt", dumps_++, pass), to_string(graph)}});
  }

  void dump(const Schedule& schedule, const Program& program) const {
    if (!options_.dump_folder) return;
    const Path folder = *options_.dump_folder / schedule.target.name;
    write_sources(folder, std::array{SourceFile{"schedule.txt", describe(schedule)},
                                     SourceFile{"graph.txt", to_string(*schedule.graph)}});
    write_sources(folder, program.sources);
    write_sources(folder, embedded_headers());
  }

  uint32_t add_section(SectionPieces pieces) {
    sections_.push_back(std::move(pieces));
    return static_cast<uint32_t>(sections_.size()) - 1;
  }

  uint32_t section_of(const ConstantPool& pool) {
    const auto found = std::ranges::find(pools_, pool, &std::pair<ConstantPool, uint32_t>::first);
    return found != pools_.end() ? found->second : pools_.emplace_back(pool, add_section(pool.pieces())).second;
  }

  const Model& model_;
  const CompileOptions& options_;
  KernelCache cache_;
  Plan plan_;
  std::vector<SectionPieces> sections_;
  std::vector<std::pair<ConstantPool, uint32_t>> pools_;  // each with its section
  int dumps_ = 0;
};

}  // namespace

void compile(const Model& model, const Path& artifact, const CompileOptions& options, std::span<const Path> embedded) {
  Compilation compilation(model, options);
  for (const Path& file : embedded) compilation.embed(file);
  compilation.run(artifact);
}

}  // namespace camber
