#include "tools/verify/onnx/goldens.h"

#include <algorithm>
#include <cmath>

#include "io/arrays/convert.h"
#include "tools/tensors.h"
#include "tools/verify/onnx/input_draws.h"
#include "tools/verify/onnx/rounded_runs.h"
#include "tools/verify/verification.h"

namespace camber {
namespace {

std::vector<NamedTensor> named(const std::vector<TensorSpec>& specs, const std::vector<Tensor>& tensors) {
  std::vector<NamedTensor> arrays;
  for (const TensorSpec& spec : specs) arrays.push_back({spec.name, stored_as(tensors.at(arrays.size()), spec.dtype)});
  return arrays;
}

bool is_all_nan(const NamedTensor& array) {
  const std::vector<double> values = array.tensor.to_doubles();
  return !values.empty() && std::ranges::all_of(values, [](double value) { return std::isnan(value); });
}

// A publisher's golden is not the interpreter's. Only the run's own departure from the interpreter is carried over to
// it, or the run would excuse a golden that is wrong.
Tensor moved_to(const Tensor& golden, const Tensor& run, const Tensor& exact) {
  if (same_bits({golden}, {exact})) return run;
  if (run.shape() != exact.shape() || golden.shape() != exact.shape()) return golden;
  std::vector<double> values = golden.to_doubles();
  for (int64_t index = 0; index < golden.size(); ++index) {
    const double departure = exact_element(run, index) - exact_element(exact, index);
    if (std::isfinite(departure)) values[index] += departure;
  }
  return stored_as(Tensor::of(DType::F64, golden.shape(), std::move(values)), golden.dtype());
}

}  // namespace

bool is_quantised(const Model& model) { return RoundedRuns(model).is_quantised(); }

void add_roundings(const Model& model, const Path& inputs, const Path& golden, const Path& widened,
                   const Observer& observer) {
  const Interface interface = model.interface();
  const std::vector<Tensor> given = load_inputs(inputs, interface);
  const std::vector<NamedTensor> exact = named(interface.outputs, InterpretedModel(model).step(given));
  RoundedRuns rounded(model);
  rounded.add_step(given);
  Golden result = {.outputs = read_golden(golden, interface).outputs};
  for (size_t run = 0; run < kMostRoundedRuns; ++run) {
    observer.progress("interpret", static_cast<int64_t>(run), kMostRoundedRuns);
    std::vector<Tensor>& moved = result.rounded_runs.emplace_back();
    for (const auto& [name, tensor] : named(interface.outputs, rounded.outputs_of(run))) {
      moved.push_back(moved_to(result.outputs[moved.size()], tensor, exact[moved.size()].tensor));
    }
  }
  write_golden(widened, interface, result);
}

void write_goldens(const Model& model, const Path& inputs, const Path& golden, Integers integers) {
  const Interface interface = model.interface();
  const InputDraws draws(model);
  for (const int seed : {0, 1}) {
    std::vector<Tensor> drawn = draws.for_step(seed, 0);
    if (integers == Integers::ZeroOrOne) std::ranges::transform(drawn, drawn.begin(), with_integers_as_bits);
    const std::vector<NamedTensor> outputs = named(interface.outputs, InterpretedModel(model).step(drawn));
    if (std::ranges::any_of(outputs, is_all_nan)) continue;
    write_npz(inputs, named(interface.inputs, drawn));
    write_npz(golden, outputs);
    return;
  }
  reject("random inputs give an output that is entirely NaN, which would check nothing; give --golden IN.npz OUT.npz");
}

}  // namespace camber
