#include "tools/verify/golden_file.h"

#include <algorithm>

#include "tools/tensors.h"

namespace camber {
namespace {

std::string name_in_run(size_t run, const TensorSpec& output) {
  return formatted("camber.rounded.{}.{}", run, output.name);
}

// Moves that run's arrays out of `arrays`, if it has them all.
std::optional<std::vector<Tensor>> take_run(std::vector<NamedTensor>& arrays, const Interface& interface, size_t run) {
  std::vector<Tensor> tensors;
  for (const TensorSpec& output : interface.outputs) {
    const auto found = std::ranges::find(arrays, name_in_run(run, output), &NamedTensor::name);
    if (found == arrays.end()) return std::nullopt;
    tensors.push_back(found->tensor);
  }
  for (const TensorSpec& output : interface.outputs) {
    const std::string name = name_in_run(run, output);
    std::erase_if(arrays, [&](const NamedTensor& array) { return array.name == name; });
  }
  return tensors.empty() ? std::nullopt : std::optional(tensors);
}

}  // namespace

Roundings Golden::roundings_of(size_t output) const {
  Roundings roundings = {.is_quantised = true};
  for (const std::vector<Tensor>& run : rounded_runs) roundings.runs.push_back(run[output]);
  return roundings;
}

Golden read_golden(const Path& npz, const Interface& interface) {
  std::vector<NamedTensor> arrays = read_npz(npz);
  Golden golden;
  while (auto run = take_run(arrays, interface, golden.rounded_runs.size()))
    golden.rounded_runs.push_back(std::move(*run));
  golden.outputs = outputs_among(arrays, npz, interface);
  return golden;
}

void write_golden(const Path& npz, const Interface& interface, const Golden& golden) {
  std::vector<NamedTensor> arrays;
  for (size_t index = 0; index < golden.outputs.size(); ++index) {
    arrays.push_back({interface.outputs[index].name, golden.outputs[index]});
  }
  for (size_t run = 0; run < golden.rounded_runs.size(); ++run) {
    for (size_t index = 0; index < golden.outputs.size(); ++index) {
      arrays.push_back({name_in_run(run, interface.outputs[index]), golden.rounded_runs[run][index]});
    }
  }
  write_npz(npz, arrays);
}

}  // namespace camber
