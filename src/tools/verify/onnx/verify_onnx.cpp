#include <algorithm>

#include "tools/compile/load_model.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/blame.h"
#include "tools/verify/onnx/interpreted_model.h"
#include "tools/verify/verification.h"

namespace camber {
namespace {

// Enough for the oldest frame of openpilot's image queues to reach the network.
constexpr int kStepsWithStates = 6;

// Watches whether outputs ever differ from the first that it saw.
class ChangeWatch {
 public:
  void see(const std::vector<Tensor>& outputs) {
    if (!first_) first_ = outputs;
    changed_ = changed_ || !same_bits(*first_, outputs);
  }
  bool changed() const { return changed_; }

 private:
  std::optional<std::vector<Tensor>> first_;
  bool changed_ = false;
};

Check check_inputs_matter(const ChangeWatch& artifact, const ChangeWatch& reference) {
  if (artifact.changed()) return {true, "other inputs change the outputs"};
  if (reference.changed()) return {false, "other inputs change the interpreter's outputs, but not the artifact's"};
  return {true, "the inputs tried change neither the artifact's outputs nor the interpreter's"};
}

std::string signature_of(const std::vector<TensorSpec>& tensors) {
  return joined(tensors, ", ", [](const TensorSpec& tensor) {
    return formatted("{} {} {}", in_quotes(tensor.name), name_of(tensor.dtype), to_string(tensor.shape));
  });
}

void require_same(std::string_view role, const std::vector<TensorSpec>& artifact, const std::vector<TensorSpec>& onnx) {
  if (signature_of(artifact) == signature_of(onnx)) return;
  reject("the artifact was compiled from another model: its {} are {}, but the ONNX model's are {}", role,
         signature_of(artifact), signature_of(onnx));
}

Model load_reference(const std::vector<Path>& onnx, const Plan& plan, const VerifyOptions& options) {
  // Compiling has already shown the importer's notes.
  Model model = load_model(onnx, plan.options, [](const std::string&) {});
  for (const Source& source : model.sources) {
    if (std::ranges::count(plan.sources, source.sha256, &Source::sha256) > 0) continue;
    options.note(
        formatted("{} is not a file that the artifact was compiled from: its SHA-256 differs", in_quotes(source.name)));
  }
  const Interface interface = model.interface();
  require_same("inputs", plan.interface.inputs, interface.inputs);
  require_same("outputs", plan.interface.outputs, interface.outputs);
  return model;
}

}  // namespace

VerifyReport verify_against_onnx(const Path& artifact, const std::vector<Path>& onnx, const VerifyOptions& options) {
  Verification verification(artifact, options);
  const Interface interface = verification.plan().interface;
  const int steps = options.steps.value_or(interface.states.empty() ? 1 : kStepsWithStates);
  if (std::min(options.seeds, steps) < 1 || std::max(options.seeds, steps) > kMostSteps) {
    reject("the numbers of seeds and of steps must be from 1 to {}", kMostSteps);
  }
  const Model model = load_reference(onnx, verification.plan(), options);

  ChangeWatch artifact_outputs;
  ChangeWatch reference_outputs;
  options.progress(0, options.seeds * steps);
  for (int seed = 0; seed < options.seeds; ++seed) {
    InterpretedModel reference(model);
    verification.restart();
    for (int step = 0; step < steps; ++step) {
      const std::vector<Tensor> inputs = inputs_for_step(interface, seed, step);
      const std::vector<Tensor> expected = reference.step(inputs);
      const std::string occasion = steps > 1 ? formatted("seed {}, step {}", seed, step) : formatted("seed {}", seed);
      artifact_outputs.see(verification.step(inputs, expected, occasion));
      reference_outputs.see(expected);
      options.progress(seed * steps + step + 1, options.seeds * steps);
    }
  }
  VerifyReport report = verification.finish();
  report.checks.push_back(check_inputs_matter(artifact_outputs, reference_outputs));
  if (verification.differs()) {
    report.checks.push_back({false, first_differing_node(onnx, verification.plan(), verification.variant(),
                                                         verification.float_criterion(), options)});
  }
  return report;
}

}  // namespace camber
