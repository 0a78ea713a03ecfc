#include "tools/compile/compile_request.h"

#include <algorithm>

#include "artifact/chunk_writer.h"
#include "artifact/chunks.h"
#include "compiler/onnx/data_files.h"
#include "compiler/retarget.h"
#include "openpilot/compose/generation.h"
#include "tools/compile/compile_files.h"
#include "tools/compile/depfile.h"
#include "tools/compile/this_machine.h"
#include "tools/tune/tune.h"

namespace camber {
namespace {

void check_chunks(const ArtifactRequest& request) {
  if (!request.chunks) return;
  if (*request.chunks < 1 || std::cmp_greater(*request.chunks, kMostChunks)) {
    reject("--chunks must be from 1 to {}, not {}", kMostChunks, *request.chunks);
  }
  check_chunkable(request.output);
}

// Rejects an output that is one of them.
std::vector<Path> files_read_for(const ModelRequest& model, const Path& output) {
  std::vector<Path> files = model.files;
  for (const auto& [name, value] : model.bound) {
    if (const Path* file = std::get_if<Path>(&value)) files.push_back(*file);
  }
  check_output_path(output, files);  // before any model is parsed, and again once its data files are known
  for (const Path& file : model.files) std::ranges::copy(external_data_files(file), std::back_inserter(files));
  check_output_path(output, files);
  return files;
}

std::string checked_rule(const Path& depfile, const ArtifactRequest& request, std::span<const Path> files_read) {
  check_output_path(depfile, files_read);
  const int chunks = request.chunks.value_or(0);
  std::vector written = {request.output, manifest_path(request.output)};
  for (int index = 0; index < chunks; ++index) written.push_back(chunk_path(request.output, index, chunks));
  for (const Path& file : written) {
    if (weakly_canonical(absolute(depfile)) != weakly_canonical(absolute(file))) continue;
    reject("--depfile and --output name the same file, {}", quoted_path(file));
  }
  std::vector<Path> prerequisites;
  for (const Path& file : files_read) std::ranges::copy(files_holding(file), std::back_inserter(prerequisites));
  return make_rule(chunks > 0 ? manifest_path(request.output) : request.output, prerequisites);
}

void build(const std::vector<Path>& models, const ArtifactRequest& request, CompileOptions options,
           const Observer& observer) {
  if (!request.targets.empty()) options.targets = request.targets;
  options.chunks = request.chunks;
  options.present_gpu = present_gpu;
  options.note = observer.note;
  options.progress = observer.progress;
  if (request.tune) tune(models, options);
  compile_files(models, request.output, options);
}

}  // namespace

void compile(const CompileRequest& request, const Observer& observer) {
  if (request.jobs.value_or(1) < 1) reject("--jobs must be at least 1, not {}", *request.jobs);
  check_chunks(request.artifact);
  CompileOptions options = {.model = model_options_of(request.model),
                            .precision = precision_of(request.model),
                            .retargetable = request.retargetable,
                            .dump_folder = request.dump_folder,
                            .jobs = request.jobs.value_or(0)};
  const std::vector<Path> files_read = files_read_for(request.model, request.artifact.output);
  const std::string rule = request.depfile ? checked_rule(*request.depfile, request.artifact, files_read) : "";
  if (options.model.openpilot) {
    options.model.settings = openpilot::with_settings_of_generation(request.model.files, options.model.settings);
  }
  build(request.model.files, request.artifact, options, observer);
  if (request.depfile) write_file(*request.depfile, bytes_of(rule));
}

void retarget(const Path& retargetable, const ArtifactRequest& request, const Observer& observer) {
  check_output_path(request.output, std::array{retargetable});
  const Artifact artifact(retargetable);
  check_chunks(request);
  const TemporaryFolder folder;
  build(unpack_models(artifact, folder.path()), request, options_of(artifact), observer);
}

}  // namespace camber
