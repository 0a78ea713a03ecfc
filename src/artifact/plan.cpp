#include "artifact/plan.h"

#include <algorithm>

namespace camber {

std::vector<TensorSpec> written_outputs(const Interface& interface) {
  std::vector<TensorSpec> outputs = interface.outputs;
  const int64_t bounded =
      std::ranges::count_if(outputs, [](const TensorSpec& spec) { return spec.bounded_axis.has_value(); });
  const int64_t entries = bounded + std::ssize(interface.index_checks);
  if (entries > 0) outputs.push_back({"the step's report", DType::I64, {entries}, DType::I64});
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
