// A variant's launches, bound to memory and run by a team of threads.
#pragma once

#include "runtime/device.h"

namespace camber::cpu {

std::unique_ptr<Executable> load_executable(const Artifact& artifact, const Variant& variant, unsigned threads);

}  // namespace camber::cpu
