// Running a variant on an OpenCL device.
#pragma once

#include "runtime/device.h"
#include "runtime/opencl/command_queue.h"

namespace camber::opencl {

std::unique_ptr<Executable> load_executable(std::shared_ptr<CommandQueue> queue, const Artifact& artifact,
                                            const Variant& variant, const LoadOptions& options);

}  // namespace camber::opencl
