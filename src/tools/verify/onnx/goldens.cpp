#include "tools/verify/onnx/goldens.h"

#include <algorithm>
#include <cmath>

#include "tools/tensors.h"
#include "tools/verify/onnx/input_draws.h"
#include "tools/verify/onnx/interpreted_model.h"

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

}  // namespace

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
