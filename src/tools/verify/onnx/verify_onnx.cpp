#include <algorithm>

#include "tools/compile/load_model.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/blame.h"
#include "tools/verify/onnx/interpreted_model.h"
#include "tools/verify/onnx/trial_shapes.h"
#include "tools/verify/verification.h"

namespace camber {
namespace {

// Enough for the oldest frame of openpilot's image queues to reach the network.
constexpr int kStepsWithStates = 6;

// Watches whether outputs ever differ from the first that it saw at the same size.
class ChangeWatch {
 public:
  void see(const std::vector<Tensor>& outputs) {
    if (!first_) first_ = outputs;
    changed_ = changed_ || !same_bits(*first_, outputs);
  }
  void change_size() { first_.reset(); }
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

// A size that the data decides is a question mark, since its bound may differ.
std::string signature_of(const Interface& interface, std::vector<TensorSpec> Interface::* side,
                         const InputShapes& shapes) {
  StepSizes sizes(interface);
  sizes.choose(shapes);
  return joined(interface.*side, ", ", [&](const TensorSpec& tensor) {
    std::vector<std::string> axes;
    for (const int64_t size : sizes.shape(tensor)) {
      axes.push_back(is_reported(interface, tensor, axes.size()) ? "?" : std::to_string(size));
    }
    return formatted("{} {} [{}]", in_quotes(tensor.name), name_of(tensor.dtype), joined(axes, ","));
  });
}

// The interpreter knows only fixed sizes.
Model load_reference(const std::vector<Path>& onnx, const Plan& plan, const InputShapes& shapes) {
  // Compiling has already shown the importer's notes.
  return load_model(onnx, fixed_at(shapes, plan.interface, plan.options), [](const std::string&) {});
}

void note_other_sources(const Model& model, const Plan& plan, const VerifyOptions& options) {
  for (const Source& source : model.sources) {
    if (std::ranges::count(plan.sources, source.sha256, &Source::sha256) > 0) continue;
    options.note(
        formatted("{} is not a file that the artifact was compiled from: its SHA-256 differs", in_quotes(source.name)));
  }
}

// Where an output's size varies, the comparison of each step judges its shape.
void require_same_interface(const Interface& artifact, const InputShapes& shapes, const Interface& onnx) {
  const auto require_same = [&](std::string_view role, std::vector<TensorSpec> Interface::* side) {
    const auto is_alike = [&](const TensorSpec& compiled, const TensorSpec& imported) {
      return compiled.name == imported.name && compiled.dtype == imported.dtype &&
             (!compiled.sizes.empty() || compiled.shape == imported.shape);
    };
    if (std::ranges::equal(artifact.*side, onnx.*side, is_alike)) return;
    reject("the artifact was compiled from another model: its {} are {}, but the ONNX model's are {}", role,
           signature_of(artifact, side, shapes), signature_of(onnx, side, {}));
  };
  require_same("inputs", &Interface::inputs);
  require_same("outputs", &Interface::outputs);
}

std::vector<InputShapes> shapes_to_try(const Interface& interface, const Variant& variant,
                                       const VerifyOptions& options) {
  if (!options.shapes.empty()) return {modest_shapes(interface, options.shapes)};
  const TrialShapes trials = trial_shapes(interface, variant);
  for (const InputShapes& shapes : trials.too_costly) {
    options.note(
        formatted("leaving out {}, where the interpreter is slow; --shape checks it", describe(interface, shapes)));
  }
  return trials.tried;
}

std::string occasion_of(const std::string& shapes, int seed, int step, int steps) {
  return formatted("{}{}seed {}{}", shapes, shapes.empty() ? "" : ", ", seed,
                   steps > 1 ? formatted(", step {}", step) : "");
}

}  // namespace

VerifyReport verify_against_onnx(const Path& artifact, const std::vector<Path>& onnx, const VerifyOptions& options) {
  Verification verification(artifact, options);
  Plan plan = verification.plan();
  const Interface& interface = plan.interface;
  const int steps = options.steps.value_or(interface.states.empty() ? 1 : kStepsWithStates);
  if (std::min(options.seeds, steps) < 1 || std::max(options.seeds, steps) > kMostSteps) {
    reject("the numbers of seeds and of steps must be from 1 to {}", kMostSteps);
  }
  const std::vector<InputShapes> trials = shapes_to_try(interface, verification.variant(), options);
  const int total = static_cast<int>(std::min<int64_t>(std::ssize(trials) * options.seeds * steps, INT32_MAX));

  ChangeWatch artifact_outputs;
  ChangeWatch reference_outputs;
  std::optional<InputShapes> first_to_differ;
  int done = 0;
  for (const InputShapes& shapes : trials) {
    const Model model = load_reference(onnx, plan, shapes);
    if (done == 0) note_other_sources(model, plan, options);
    require_same_interface(interface, shapes, model.interface());
    artifact_outputs.change_size();
    reference_outputs.change_size();
    options.progress(done, total);
    for (int seed = 0; seed < options.seeds; ++seed) {
      InterpretedModel reference(model);
      verification.restart();
      for (int step = 0; step < steps; ++step) {
        const std::vector<Tensor> inputs = inputs_for_step(model.interface(), seed, step);
        const std::vector<Tensor> expected = reference.step(inputs);
        artifact_outputs.see(
            verification.step(inputs, expected, occasion_of(describe(interface, shapes), seed, step, steps)));
        reference_outputs.see(expected);
        options.progress(++done, total);
      }
    }
    if (!first_to_differ && verification.differs()) first_to_differ = shapes;
  }
  VerifyReport report = verification.finish();
  if (has_free_sizes(interface)) {
    const auto text_of = [&](const InputShapes& shapes) { return describe(interface, shapes); };
    report.checks.insert(report.checks.begin(), {true, "the model takes " + joined(trials, "; ", text_of)});
  }
  report.checks.push_back(check_inputs_matter(artifact_outputs, reference_outputs));
  if (first_to_differ) {
    plan.options = fixed_at(*first_to_differ, interface, plan.options);
    report.checks.push_back(
        {false, first_differing_node(onnx, plan, verification.variant(), verification.float_criterion(), options)});
  }
  return report;
}

}  // namespace camber
