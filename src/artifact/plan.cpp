#include "artifact/plan.h"

#include <algorithm>

namespace camber {

std::vector<TensorSpec> read_inputs(const Interface& interface) {
  std::vector<TensorSpec> inputs = interface.inputs;
  const int64_t entries = std::ranges::count(interface.sizes, SizeOperation::Kind::Free, &SizeOperation::kind);
  if (entries > 0) inputs.push_back({"the step's sizes", DType::I64, {entries}, DType::I64});
  return inputs;
}

std::vector<TensorSpec> written_outputs(const Interface& interface) {
  std::vector<TensorSpec> outputs = interface.outputs;
  const int64_t entries = std::ranges::count(interface.sizes, SizeOperation::Kind::Reported, &SizeOperation::kind) +
                          std::ssize(interface.index_checks);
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
