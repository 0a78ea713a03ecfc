// Finding an NVRTC whose output the target's driver can load.
#pragma once

#include "compiler/backends/cuda/target.h"

namespace camber::codegen {

// The handle from dlopen, or an error that says what to install. NVRTC does not survive being closed.
void* open_nvrtc(const CudaTarget& target);

}  // namespace camber::codegen
