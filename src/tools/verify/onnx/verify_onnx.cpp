#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/compile/load_model.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/blame.h"
#include "tools/verify/onnx/fast_losses.h"
#include "tools/verify/onnx/input_draws.h"
#include "tools/verify/onnx/interpreted_model.h"
#include "tools/verify/onnx/rounded_runs.h"
#include "tools/verify/onnx/trial_shapes.h"
#include "tools/verify/verification.h"

namespace camber {
namespace {

// Enough for the oldest frame of openpilot's image queues to reach the network.
constexpr int kStepsWithStates = 6;

// Double precision also shows changes that float32 cannot, as in a saturated sigmoid.
bool look_alike_in_float32(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  const auto is_near = [](double x, double y) {
    return !(std::abs(x - y) > 0x1p-20 * std::min(std::abs(x), std::abs(y)) + std::numeric_limits<float>::min());
  };
  return std::ranges::equal(a, b, [&](const Tensor& x, const Tensor& y) {
    return is_float(x.dtype()) ? std::ranges::equal(x.to_doubles(), y.to_doubles(), is_near) : same_bits({x}, {y});
  });
}

// Watches whether outputs ever differ from the first that it saw at the same size.
class ChangeWatch {
 public:
  explicit ChangeWatch(decltype(&same_bits) are_alike) : are_alike_(are_alike) {}

  void see(const std::vector<Tensor>& outputs) {
    if (!first_) first_ = outputs;
    changed_ = changed_ || !are_alike_(*first_, outputs);
  }
  void change_size() { first_.reset(); }
  bool changed() const { return changed_; }

 private:
  decltype(&same_bits) are_alike_;
  std::optional<std::vector<Tensor>> first_;
  bool changed_ = false;
};

Check check_inputs_matter(const ChangeWatch& artifact, const ChangeWatch& reference) {
  if (artifact.changed()) return {true, "other inputs change the outputs, as they should"};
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

// Steps an artifact beside the interpreter, at each size in turn.
class SideBySide {
 public:
  SideBySide(const Path& artifact, const std::vector<Path>& onnx, const VerifyOptions& options)
      : onnx_(onnx),
        options_(options),
        verification_(artifact, options),
        plan_(verification_.plan()),
        seeds_(options.inputs ? 1 : options.seeds),
        steps_(options.steps.value_or(plan_.interface.states.empty() ? 1 : kStepsWithStates)) {
    if (std::min(options.seeds, steps_) < 1 || std::max(options.seeds, steps_) > kMostSteps) {
      reject("the numbers of seeds and of steps must be from 1 to {}", kMostSteps);
    }
    if (!options.inputs) {
      trials_ = shapes_to_try(plan_.interface, verification_.variant(), options);
      return;
    }
    given_ = load_inputs(*options.inputs, plan_.interface);
    trials_ = {shapes_of(given_)};
    // A verification lets an index be out of range, but in real inputs that is the user's to know.
    Session strict(artifact, options.load);
    step_once(strict, given_);
  }

  VerifyReport run() {
    std::optional<InputShapes> first_to_differ;
    for (const InputShapes& shapes : trials_) {
      compare_at(shapes);
      if (!first_to_differ && verification_.differs()) first_to_differ = shapes;
    }
    VerifyReport report = verification_.finish();
    if (has_free_sizes(plan_.interface)) {
      const auto text_of = [&](const InputShapes& shapes) { return describe(plan_.interface, shapes); };
      report.checks.insert(report.checks.begin(), {true, "the model takes " + joined(trials_, "; ", text_of)});
    }
    if (!options_.inputs) report.checks.push_back(check_inputs_matter(artifact_outputs_, reference_outputs_));
    if (first_to_differ) report.checks.push_back({false, blame(*first_to_differ)});
    if (options_.inputs && verification_.variant().precision == Precision::Fast) {
      options_.note("running each layer in both precisions, to see what each loses");
      report.losses =
          losses_under_fast(load_reference(onnx_, plan_, trials_.front()), given_, report.device, report.target);
    }
    return report;
  }

 private:
  void compare_at(const InputShapes& shapes) {
    const Model model = load_reference(onnx_, plan_, shapes);
    if (done_ == 0) note_other_sources(model, plan_, options_);
    require_same_interface(plan_.interface, shapes, model.interface());
    artifact_outputs_.change_size();
    reference_outputs_.change_size();
    const int total = static_cast<int>(std::min<int64_t>(std::ssize(trials_) * seeds_ * steps_, INT32_MAX));
    options_.progress(done_, total);
    const InputDraws draws(model);
    for (int seed = 0; seed < seeds_; ++seed) {
      InterpretedModel reference(model);
      RoundedRuns rounded(model);
      const Rounder rounder = {std::bind_front(&RoundedRuns::outputs_of, &rounded), kMostRoundedRuns,
                               rounded.is_quantised()};
      verification_.restart();
      for (int step = 0; step < steps_; ++step) {
        const std::vector<Tensor> inputs = options_.inputs ? given_ : draws.for_step(seed, step);
        const std::vector<Tensor> expected = reference.step(inputs);
        rounded.add_step(inputs);
        artifact_outputs_.see(verification_.step(inputs, expected, occasion_of(shapes, seed, step), rounder));
        reference_outputs_.see(expected);
        options_.progress(++done_, total);
      }
    }
  }

  std::string occasion_of(const InputShapes& shapes, int seed, int step) const {
    std::vector<std::string> parts = {describe(plan_.interface, shapes),
                                      options_.inputs ? "" : formatted("seed {}", seed),
                                      steps_ > 1 ? formatted("step {}", step) : ""};
    std::erase(parts, "");
    return joined(parts);
  }

  std::string blame(const InputShapes& shapes) const {
    Plan fixed = plan_;
    fixed.options = fixed_at(shapes, plan_.interface, plan_.options);
    std::vector<NamedTensor> given;
    for (const Tensor& input : given_) given.push_back({plan_.interface.inputs[given.size()].name, input});
    return first_differing_node(onnx_, fixed, verification_.variant(), verification_.float_criterion(), given,
                                options_);
  }

  const std::vector<Path>& onnx_;
  const VerifyOptions& options_;
  Verification verification_;
  Plan plan_;
  int seeds_;
  int steps_;
  std::vector<Tensor> given_;
  std::vector<InputShapes> trials_;
  ChangeWatch artifact_outputs_{same_bits};
  ChangeWatch reference_outputs_{look_alike_in_float32};
  int done_ = 0;
};

}  // namespace

VerifyReport verify_against_onnx(const Path& artifact, const std::vector<Path>& onnx, const VerifyOptions& options) {
  return SideBySide(artifact, onnx, options).run();
}

}  // namespace camber
