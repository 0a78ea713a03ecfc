#include <algorithm>

#include "artifact/chunk_writer.h"
#include "artifact/chunks.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/depfile.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_flags.h"
#include "compiler/onnx/data_files.h"
#include "compiler/retarget.h"
#include "tools/compile/compile_files.h"
#include "tools/compile/this_machine.h"
#include "tools/tune/tune.h"

namespace camber::cli {
namespace {

std::optional<size_t> checked_chunks(std::optional<int> count, const Path& output) {
  if (!count) return std::nullopt;
  if (*count < 1 || std::cmp_greater(*count, kMostChunks)) {
    reject("--chunks must be from 1 to {}, not {}", kMostChunks, *count);
  }
  check_chunkable(output);
  return *count;
}

void compile_showing_progress(const std::vector<Path>& models, const Path& output, CompileOptions options, bool tuned) {
  ProgressBar bar;
  options.note = note;
  options.present_gpu = present_gpu;
  options.progress = [&](std::string_view stage, int done, int total) { bar.update(stage, done, total); };
  if (tuned) tune(models, options);
  compile_files(models, output, options);
}

class Compile final : public Command {
 public:
  std::vector<Option> options() override {
    return flags_.added_to({
        {"MODEL", "", &models_, "An ONNX file, or with --openpilot up to three", Use::Required},
        {"-o,--output", "OUT.camber", &output_, "Where to write the artifact", Use::Required},
        {"--target", "TARGET", &targets_, "host (the default), x86-64[-v2|-v3|-v4] or aarch64; repeatable"},
        {"--retargetable", "", &options_.retargetable, "Embed the ONNX files, for camber retarget"},
        {"--tune", "", &tune_, "Time candidate tiles on this processor, and cache the winners"},
        {"--chunks", "N", &chunks_, "Write exactly N chunks of up to 45 MiB, empty ones last, and their manifest"},
        {"--depfile", "FILE", &depfile_, "Write a Make rule that lists the files read"},
        {"--dump", "DIR", &options_.dump_folder, "Write the graph after each pass, and the generated source"},
        {"-j,--jobs", "N", &jobs_, "Compilers to run at once (default one for each core)"},
    });
  }

  ExitStatus run() override {
    if (jobs_.value_or(1) < 1) reject("--jobs must be at least 1, not {}", *jobs_);
    options_.jobs = jobs_.value_or(0);
    if (!targets_.empty()) options_.targets = targets_;
    options_.chunks = checked_chunks(chunks_, output_);
    options_.precision = flags_.precision();
    std::vector<Path> files_read = models_;
    options_.model = flags_.model_options(files_read);
    check_output_path(output_, files_read);  // before any model is parsed, and again once its data files are known
    for (const Path& model : models_) std::ranges::copy(external_data_files(model), std::back_inserter(files_read));
    check_output_path(output_, files_read);
    const std::string rule = depfile_ ? checked_rule(files_read) : "";

    const InterruptCleanup cleanup;
    compile_showing_progress(models_, output_, options_, tune_);
    if (depfile_) write_file(*depfile_, bytes_of(rule));
    return ExitStatus::Success;
  }

 private:
  std::string checked_rule(std::span<const Path> files_read) const {
    check_output_path(*depfile_, files_read);
    std::vector written = {output_, manifest_path(output_)};
    for (int index = 0; index < chunks_.value_or(0); ++index) written.push_back(chunk_path(output_, index, *chunks_));
    for (const Path& file : written) {
      if (weakly_canonical(absolute(*depfile_)) != weakly_canonical(absolute(file))) continue;
      reject("--depfile and --output name the same file, {}", in_quotes(file.string()));
    }
    std::vector<Path> prerequisites;
    for (const Path& file : files_read) std::ranges::copy(files_holding(file), std::back_inserter(prerequisites));
    return make_rule(chunks_ ? manifest_path(output_) : output_, prerequisites);
  }

  std::vector<Path> models_;
  Path output_;
  std::optional<Path> depfile_;
  std::vector<std::string> targets_;
  ModelFlags flags_;
  std::optional<int> jobs_;
  std::optional<int> chunks_;
  bool tune_ = false;
  CompileOptions options_;
};

class Retarget final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"ARTIFACT", "", &artifact_, "A model compiled with --retargetable", Use::Required},
        {"--target", "TARGET", &targets_, "As for compile; repeatable", Use::Required},
        {"-o,--output", "OUT.camber", &output_, "Where to write the new artifact", Use::Required},
        {"--tune", "", &tune_, "As for compile"},
        {"--chunks", "N", &chunks_, "As for compile"},
    };
  }

  ExitStatus run() override {
    check_output_path(output_, std::array{artifact_});
    const Artifact artifact(artifact_);
    CompileOptions options = options_of(artifact);
    options.targets = targets_;
    options.chunks = checked_chunks(chunks_, output_);
    const InterruptCleanup cleanup;
    const TemporaryFolder folder;
    compile_showing_progress(unpack_models(artifact, folder.path()), output_, options, tune_);
    return ExitStatus::Success;
  }

 private:
  Path artifact_;
  Path output_;
  std::vector<std::string> targets_;
  std::optional<int> chunks_;
  bool tune_ = false;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<Compile>(); }
std::unique_ptr<Command> retarget_command() { return std::make_unique<Retarget>(); }

}  // namespace camber::cli
