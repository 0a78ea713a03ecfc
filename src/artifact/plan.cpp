#include "artifact/plan.h"

namespace camber {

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
