// Matmuls and convolutions on the tensor cores, with slices of both operands on their way into shared memory.
//
// A tiling's `tile` is one warp's, `unroll` counts the stages of the pipeline, and `cluster` the blocks that share the
// depth.
#pragma once

#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

inline constexpr int64_t kSliceDepth = 64;
inline constexpr int64_t kWarpsInGroup = 4;

// The types in which the left and the right operand lie in shared memory.
std::array<DType, 2> staged_types(const Site& site, Precision precision);

bool uses_warpgroups(const Site& site, const Tiling& tiling, Precision precision);

std::vector<Tiling> float16_pipelines(const Site& site);
double pipelined_cycles(const Site& site);  // of the best of them

bool suits_tf32(const ir::Graph& graph, const ir::Node& node);
double tf32_cost(const Site& site);
std::vector<Tiling> tf32_pipelines(const Site& site);

Writer write_pipelined;

}  // namespace camber::codegen::gpu
