// The runtime's own kernels come as real PTX, which the emulator cannot run. It runs a host build of their source.
#pragma once

#include "kernel/abi.h"

namespace camber::emulator {

extern const Kernel kTwins[];

}  // namespace camber::emulator
