// An artifact keeps no node's value, since its kernels are fused. But it has a fingerprint of each node, which shows
// where another file departs from its own; and its own can be compiled again with those values as outputs.
#include "tools/verify/onnx/blame.h"

#include <algorithm>
#include <set>

#include "compiler/compile.h"
#include "compiler/ir/interpreter.h"
#include "compiler/onnx/import.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/input_draws.h"

namespace camber {
namespace {

std::optional<std::string> first_changed_node(const Model& model, const Plan& plan) {
  std::set<uint64_t> compiled;
  for (const Source& source : plan.sources)
    compiled.insert(source.node_fingerprints.begin(), source.node_fingerprints.end());
  const std::vector<uint64_t>& given = model.sources.front().node_fingerprints;
  const auto changed = std::ranges::find_if(given, [&](uint64_t node) { return !compiled.contains(node); });
  if (changed == given.end()) return std::nullopt;
  return model.source_nodes[changed - given.begin()].description +
         ": its inputs, attributes or weights are not those that the artifact was compiled from";
}

class Prober {
 public:
  Prober(Model model, const Variant& variant, const Criterion& criterion, const std::vector<NamedTensor>& given,
         const VerifyOptions& options)
      : model_(std::move(model)), draws_(model_), criterion_(criterion), given_(given), options_(options) {
    compilation_.targets = {variant.target};
    compilation_.precision = variant.precision;
    for (const SourceNode& node : model_.source_nodes) {
      for (const ir::Port& value : node.values) {
        if (model_.graph[value.node].result) probes_.push_back({node.description, value});
      }
    }
    model_.output_slices.clear();
  }

  // Showing every value stops all fusion. If that hides the fault, values are shown one at a time, by bisection.
  std::optional<std::string> search() {
    if (probes_.empty()) return std::nullopt;
    std::optional<std::string> found = first_difference(probes_);
    if (found) return found;
    for (size_t low = 0, high = probes_.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      if (std::optional<std::string> here = first_difference({probes_[middle]})) {
        found = std::move(here);
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return found;
  }

 private:
  struct Probe {
    std::string node;
    ir::Port value;
  };

  // The file alone also takes its states, and under --openpilot other tensors than the artifact does.
  std::vector<Tensor> inputs_for(const Interface& interface, int seed) const {
    std::vector<Tensor> inputs = draws_.for_step(seed, 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto found = std::ranges::find(given_, interface.inputs[i].name, &NamedTensor::name);
      if (found == given_.end()) continue;
      const Tensor& given = found->tensor;
      if (given.dtype() == inputs[i].dtype() && given.shape() == inputs[i].shape()) inputs[i] = given;
    }
    return inputs;
  }

  std::optional<std::string> first_difference(const std::vector<Probe>& probes) {
    model_.graph.outputs.clear();
    model_.index_checks.clear();
    for (const Probe& probe : probes) model_.graph.outputs.push_back(probe.value);
    compile(model_, folder_.path() / "probe.camber", compilation_);
    Session session(folder_.path() / "probe.camber", options_.load);

    std::vector<Comparison> comparisons;
    for (const TensorSpec& output : session.interface().outputs) {
      comparisons.emplace_back(output, std::vector<OutputSlice>(), is_float(output.dtype) ? criterion_ : Criterion());
    }
    for (int seed = 0; seed < (given_.empty() ? options_.seeds : 1); ++seed) {
      const std::vector<Tensor> inputs = inputs_for(session.interface(), seed);
      const std::vector<Tensor> actual = step_once(session, inputs).outputs;
      const std::vector<Tensor> expected = ir::interpret(model_.graph, inputs);
      const std::string occasion = given_.empty() ? formatted("seed {}", seed) : "";
      for (size_t i = 0; i < probes.size(); ++i) comparisons[i].add(actual[i], expected[i], occasion);
    }
    const auto differing = std::ranges::find_if(comparisons, &Comparison::differs);
    if (differing == comparisons.end()) return std::nullopt;
    return formatted("{}, {}", probes[differing - comparisons.begin()].node, differing->summary());
  }

  Model model_;
  InputDraws draws_;
  Criterion criterion_;
  const std::vector<NamedTensor>& given_;
  const VerifyOptions& options_;
  CompileOptions compilation_;
  std::vector<Probe> probes_;
  TemporaryFolder folder_;
};

}  // namespace

std::string first_differing_node(const std::vector<Path>& onnx, const Plan& plan, const Variant& variant,
                                 const Criterion& criterion, const std::vector<NamedTensor>& given,
                                 const VerifyOptions& options) try {
  std::vector<Model> models;
  for (const Path& file : onnx) models.push_back(import_onnx(file, plan.options, [](const std::string&) {}));
  std::optional<std::string> found;
  for (size_t i = 0; !found && i < models.size(); ++i) found = first_changed_node(models[i], plan);
  if (!found) options.note("compiling again with the value of each node as an output, to find the first that differs");
  for (size_t i = 0; !found && i < models.size(); ++i)
    found = Prober(models[i], variant, criterion, given, options).search();
  return found ? "the first to differ is " + *found : "no node differs on its own in a fresh compilation of one step";
} catch (const Error& error) {
  return formatted("the first node to differ could not be looked for: {}", error.what());
}

}  // namespace camber
