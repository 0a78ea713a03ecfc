#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/runnable.h"
#include "tools/tensors.h"

namespace camber::cli {
namespace {

class Run final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(load_, {{"ARTIFACT", "", &artifact_,
                                      "A compiled model, or an ONNX file to compile into the cache", Use::Required},
                                     {"--inputs", "IN.npz", &inputs_, "An array for each input", Use::Required},
                                     {"--outputs", "OUT.npz", &outputs_, "Where to write the outputs", Use::Required}});
  }

  ExitStatus run() override {
    check_output_path(outputs_, std::array{artifact_, inputs_});
    const Runnable model = runnable(artifact_, load_, {.inputs = inputs_});
    Session session(model.artifact, load_);
    const StepResult result = step_once(session, load_inputs(inputs_, session.interface()));
    if (result.status == StepStatus::NonFinite) note("the step put NaN into a state, so a session would not keep it");

    std::vector<NamedTensor> arrays;
    for (size_t index = 0; index < result.outputs.size(); ++index) {
      // ONNX lets a graph list one output twice.
      const std::string& name = session.interface().outputs[index].name;
      if (std::ranges::count(arrays, name, &NamedTensor::name) == 0) arrays.push_back({name, result.outputs[index]});
    }
    write_npz(outputs_, arrays);
    return ExitStatus::Success;
  }

 private:
  Path artifact_;
  Path inputs_;
  Path outputs_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace camber::cli
