// Running a grid on the calling thread, with a fiber for each thread of a block.
#pragma once

#include <random>

#include "kernel/abi.h"

namespace camber::emulator {

constexpr unsigned kMostThreads = 1024;

struct Geometry {
  Extents grid;
  Extents block;
  unsigned shared_bytes = 0;
};

inline unsigned long count(const Extents& extents) { return 1UL * extents.x * extents.y * extents.z; }

// What every module's `machine` points to.
Machine& machine();

// Blocks, and the threads between two barriers, go forwards or backwards as `random` says. Needs DeviceAccess.
void run_grid(const Kernel& kernel, bool must_await, const Geometry& geometry, void* const* arguments,
              std::mt19937& random);

}  // namespace camber::emulator
