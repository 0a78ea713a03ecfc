// What all GPU kernels have in common: the variables that say where a thread is.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

// The widest load or store, to which every tensor is aligned.
inline constexpr int64_t kVectorBytes = 16;

// A float32 sum of many alike terms rounds the same way each time: by 1e-4 at this length, and by 2% over a frame.
inline constexpr int64_t kMaxPlainSum = 8192;

// A thread's indices are over kBlockAxis and these alone. The last three are loop counters.
inline constexpr int kThreadAxis = kBlockAxis + 1;
inline constexpr int kOuterAxis = kBlockAxis + 2;
inline constexpr int kInnerAxis = kBlockAxis + 3;
inline constexpr int kResultAxis = kBlockAxis + 4;

inline ir::Index thread_of(const Site& site) { return ir::Index::axis(kThreadAxis, site.launch.threads); }

// The largest power of two up to `most` that is sure to divide `extent`.
inline int64_t power_dividing(const ir::Size& extent, int64_t most) {
  int64_t power = 1;
  while (2 * power <= most && extent.coefficient() % (2 * power) == 0) power *= 2;
  return power;
}

// How many pieces of this size cover each extent.
inline ir::Sizes count_pieces(const ir::Sizes& extents, const Shape& piece) {
  ir::Sizes counts;
  for (size_t axis = 0; axis < extents.size(); ++axis) counts.push_back(divide_up(extents[axis], piece[axis]));
  return counts;
}

}  // namespace camber::codegen
