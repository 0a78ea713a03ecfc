// A matmul with one column, which would use one lane of a register tile. Here the vectors run along the depth.
#pragma once

#include "compiler/backends/cpu/kernels/matmul.h"

namespace camber::kernels {

template <Tiling T, long Depth, class Left, class Stored, class Epilogue>
CAMBER_INLINE void dot(long first, long end, auto /*column_task*/, f32* scratch, Left left, const Stored* weights,
                       Epilogue epilogue) {
  for (long row = first; row < end; ++row) {
    const f32* const activations = left(scratch, row);
    Vec sums = 0;
    for_each_vector<Depth>(0, Depth, [&](long k, auto lanes) {
      sums += fill_unused(load(activations + k, lanes) * load(weights + k, lanes), lanes, 0);
    });
    epilogue(splat(fold_lanes(sums, [](Vec a, Vec b) { return a + b; })), row, 0, Lanes<1>());
  }
}

}  // namespace camber::kernels
