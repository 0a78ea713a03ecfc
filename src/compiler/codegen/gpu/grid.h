// What all GPU kernels have in common: the size of a block, and the variables that say where a thread is.
#pragma once

#include <cstdint>

#include "compiler/ir/index.h"

namespace camber::codegen {

// One size for all, so that any kernels can share a launch.
inline constexpr int64_t kBlockThreads = 256;
inline constexpr int64_t kWarpThreads = 32;

// What a block may use on every GPU without asking.
inline constexpr int64_t kMaxSharedBytes = 48 << 10;

// The widest load or store, to which every tensor is aligned.
inline constexpr int64_t kVectorBytes = 16;

// A thread's indices are over these axes alone. The last two are loop counters.
inline constexpr int kBlockAxis = 59;
inline constexpr int kThreadAxis = 60;
inline constexpr int kOuterAxis = 61;
inline constexpr int kInnerAxis = 62;

inline ir::Index thread_index() { return ir::Index::axis(kThreadAxis, kBlockThreads); }

struct Gpu {
  int64_t multiprocessors = 1;  // a typical count for the target: it steers tile sizes, and any count runs them
};

// The largest power of two up to `most` that divides `extent`.
constexpr int64_t power_dividing(int64_t extent, int64_t most) {
  int64_t power = 1;
  while (2 * power <= most && extent % (2 * power) == 0) power *= 2;
  return power;
}

}  // namespace camber::codegen
