// One fusion group as the source of one device function.
#pragma once

#include "compiler/backends/gpu/dialect.h"
#include "compiler/schedule/schedule.h"

namespace camber::codegen::gpu {

struct GroupCode {
  std::string name;  // follows from the source, so equal groups share it
  std::string source;
  std::vector<ir::NodeId> parameters;  // after the block, the thread, any phase and any shared memory; results first
  int64_t blocks = 1;
  int64_t shared_bytes = 0;
  int phases = 0;
  bool uses_float64 = false;
};

// The functions of such a launch have no barrier. Each does one phase at a call, and the kernel has the barriers
// between.
inline bool runs_by_phase(const Schedule& schedule, const ScheduledLaunch& launch) {
  return schedule.target.has(kUniformBarriers) && launch.groups.size() > 1;
}

GroupCode write_group(const Schedule& schedule, const ScheduledLaunch& launch, const FusionGroup& group,
                      const Dialect& dialect);

}  // namespace camber::codegen::gpu
