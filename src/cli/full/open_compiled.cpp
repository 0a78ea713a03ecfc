#include <algorithm>

#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/runnable.h"
#include "compiler/onnx/describe.h"
#include "io/arrays/npz.h"
#include "tools/compile/model_cache.h"

namespace camber::cli {
namespace {

// An array that does not fit its input is left for the step to refuse.
Properties free_shapes_in(const Path& npz, const std::vector<DeclaredTensor>& inputs) {
  const std::vector<NamedTensor> arrays = read_npz(npz);
  const auto allows = [](const Dimension& axis, int64_t size) { return axis.size.value_or(size) == size; };
  Properties shapes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const DeclaredTensor& input = inputs[index];
    auto array = std::ranges::find(arrays, input.name, &NamedTensor::name);
    if (array == arrays.end()) array = std::ranges::find(arrays, formatted("arr_{}", index), &NamedTensor::name);
    if (array == arrays.end() || array->tensor.shape().empty()) continue;
    const Shape& shape = array->tensor.shape();
    if (input.shape && !std::ranges::equal(*input.shape, shape, allows)) continue;
    shapes[input.name] = joined(shape, "x", [](int64_t size) { return std::to_string(size); });
  }
  return shapes;
}

}  // namespace

Descriptor open_compiled(const Path& onnx, const LoadOptions& load, const OnnxUse& use) {
  CachedRequest request = {.model = {.files = {onnx}, .openpilot = use.openpilot, .shapes = use.shapes},
                           .device = load.device};
  if (use.inputs) request.model.shapes.merge(free_shapes_in(*use.inputs, describe_onnx(onnx).inputs));
  if (!load.target.empty()) request.targets = {load.target};
  const InterruptCleanup cleanup;
  ProgressBar bar;
  return open_cached(request, {note, std::bind_front(&ProgressBar::update, &bar)});
}

}  // namespace camber::cli
