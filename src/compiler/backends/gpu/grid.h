// What all GPU kernels have in common: the chip that they are sized for, and the variables that say where a thread is.
#pragma once

#include <cstdint>

#include "compiler/ir/index.h"

namespace camber::codegen {

class Dialect;

inline constexpr int64_t kMaxBlockThreads = 256;
inline constexpr int64_t kWarpThreads = 32;

// What a block may use on every GPU without asking.
inline constexpr int64_t kMaxSharedBytes = 48 << 10;

// The widest load or store, to which every tensor is aligned.
inline constexpr int64_t kVectorBytes = 16;

// A float32 sum of many alike terms rounds the same way each time: by 1e-4 at this length, and by 2% over a frame.
inline constexpr int64_t kMaxPlainSum = 8192;

// A thread's indices are over these axes alone. The last two are loop counters.
inline constexpr int kBlockAxis = 59;
inline constexpr int kThreadAxis = 60;
inline constexpr int kOuterAxis = 61;
inline constexpr int kInnerAxis = 62;

struct Gpu {
  const Dialect* dialect = nullptr;
  int64_t blocks = 1;  // that keep a typical chip of this kind busy; it steers the tiles, and any chip runs them
  int64_t threads = kMaxBlockThreads;  // in a block, the same for all that shares a launch
  bool is_mobile = false;              // has slow shared memory, few registers, and a cache for images
  bool shares_barriers = false;        // no barrier may be in a branch, which PoCL would miscompile

  ir::Index thread() const { return ir::Index::axis(kThreadAxis, threads); }
};

// The largest power of two up to `most` that divides `extent`.
constexpr int64_t power_dividing(int64_t extent, int64_t most) {
  int64_t power = 1;
  while (2 * power <= most && extent % (2 * power) == 0) power *= 2;
  return power;
}

}  // namespace camber::codegen
