// One launch as the source of one CPU kernel.
#pragma once

#include "compiler/schedule/schedule.h"

namespace camber::codegen::cpu {

struct KernelCode {
  std::string symbol;  // follows from the source, so equal kernels share it
  std::string source;
  std::vector<ir::NodeId> arguments;  // the result, and then the sources
  int64_t scratch_bytes = 0;
};

KernelCode write_kernel(const Schedule& schedule, const ScheduledLaunch& launch);

}  // namespace camber::codegen::cpu
