// Running a variant on an NVIDIA GPU, as one graph launch a step.
#pragma once

#include "runtime/cuda/context.h"
#include "runtime/device.h"

namespace camber::cuda {

std::unique_ptr<Executable> load_executable(const Gpu& gpu, const Artifact& artifact, const Variant& variant);

}  // namespace camber::cuda
