// What this machine can compile for and run.
#pragma once

#include "base/observer.h"
#include "tank/tree/machine.h"

namespace camber {

// The best target of the first usable GPU in a family, "cuda" or "opencl".
std::optional<std::string> present_gpu(std::string_view family);

// `device` is as for a load. `target` is as for a compilation, or empty for the device's own: the CPU's under "auto".
std::unique_ptr<tank::Machine> this_machine(const std::string& device, const std::string& target,
                                            const Observer& observer);

}  // namespace camber
