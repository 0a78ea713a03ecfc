#include "artifact/plan.h"

#include <algorithm>

namespace camber {

std::vector<TensorSpec> written_outputs(const Interface& interface) {
  std::vector<TensorSpec> outputs = interface.outputs;
  const int64_t bounded =
      std::ranges::count_if(outputs, [](const TensorSpec& spec) { return spec.bounded_axis.has_value(); });
  if (bounded > 0) outputs.push_back({"the outputs' lengths", DType::I64, {bounded}, DType::I64});
  return outputs;
}

std::string_view name_of(Pipeline pipeline) {
  switch (pipeline) {
    case Pipeline::None: return "none";
    case Pipeline::Driving: return "driving";
    case Pipeline::DriverMonitor: return "driver-monitor";
  }
  return "unknown";
}

std::string_view name_of(Precision precision) {
  switch (precision) {
    case Precision::Exact: return "exact";
    case Precision::Fast: return "fast";
  }
  return "unknown";
}

}  // namespace camber
