// Which launches must wait for which, so that a device may run the others side by side.
#pragma once

#include <span>
#include <vector>

#include "artifact/plan.h"

namespace camber {

// For each launch, the earlier ones that it waits for directly.
using Dependencies = std::vector<std::vector<uint32_t>>;

// No device runs more launches at once than this, and a bound keeps the work linear.
inline constexpr size_t kMostBranches = 32;

// Two launches keep their order if one writes a byte that the other reads or writes. No dependency follows from the
// others. Beyond kMostBranches independent launches, some wait although they need not.
Dependencies find_dependencies(std::span<const Launch> launches);

}  // namespace camber
