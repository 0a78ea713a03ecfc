#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_flags.h"
#include "tools/compile/compile_request.h"

namespace camber::cli {
namespace {

class Compile final : public Command {
 public:
  std::vector<Option> options() override {
    return flags_.added_to({
        {"MODEL", "", &models_, "An ONNX file, or with --openpilot up to three", Use::Required},
        {"-o,--output", "OUT.camber", &request_.artifact.output, "Where to write the artifact", Use::Required},
        {"--target", "TARGET", &request_.artifact.targets,
         "host (the default), auto, x86-64[-v2|-v3|-v4], aarch64, cuda[:sm_XX], amd:gfxXXXX or opencl, perhaps "
         "followed by =exact or =fast; repeatable"},
        {"--retargetable", "", &request_.retargetable, "Embed the ONNX files, for camber retarget"},
        {"--tune", "", &request_.artifact.tune, "Search each schedule on the devices here, and cache the winners"},
        {"--chunks", "N", &request_.artifact.chunks,
         "Write exactly N chunks of up to 45 MiB, empty ones last, and their manifest"},
        {"--depfile", "FILE", &request_.depfile, "Write a Make rule that lists the files read"},
        {"--dump", "DIR", &request_.dump_folder, "Write the graph after each pass, and the generated source"},
        {"-j,--jobs", "N", &request_.jobs, "Compilers to run at once (default one for each core)"},
    });
  }

  ExitStatus run() override {
    request_.model = flags_.request(models_);
    const InterruptCleanup cleanup;
    ProgressBar bar;
    compile(request_, {note, std::bind_front(&ProgressBar::update, &bar)});
    return ExitStatus::Success;
  }

 private:
  std::vector<Path> models_;
  ModelFlags flags_;
  CompileRequest request_;
};

class Retarget final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"ARTIFACT", "", &artifact_, "A model compiled with --retargetable", Use::Required},
        {"--target", "TARGET", &request_.targets, "As for compile; repeatable", Use::Required},
        {"-o,--output", "OUT.camber", &request_.output, "Where to write the new artifact", Use::Required},
        {"--tune", "", &request_.tune, "As for compile"},
        {"--chunks", "N", &request_.chunks, "As for compile"},
    };
  }

  ExitStatus run() override {
    const InterruptCleanup cleanup;
    ProgressBar bar;
    retarget(artifact_, request_, {note, std::bind_front(&ProgressBar::update, &bar)});
    return ExitStatus::Success;
  }

 private:
  Path artifact_;
  ArtifactRequest request_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<Compile>(); }
std::unique_ptr<Command> retarget_command() { return std::make_unique<Retarget>(); }

}  // namespace camber::cli
