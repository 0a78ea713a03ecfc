// Matmuls, convolutions and attention on the tensor cores, from a ring of slices in shared memory.
//
// A tiling's `tile` is one warp's, and its `grid` the warps of a block.
#pragma once

#include "compiler/backends/cuda/ring.h"

namespace camber::codegen::gpu {

// The types in which the left and the right operand lie in shared memory.
std::array<DType, 2> staged_types(const Site& site, Precision precision);

bool uses_warpgroups(const Site& site, const Tiling& tiling, Precision precision);

double float16_pipeline_cost(const Site& site);
std::vector<Tiling> float16_pipelines(const Site& site);
int64_t float16_depth_parts(const Site& site);

bool suits_tf32(const ir::Graph& graph, const ir::Node& node);
double tf32_cost(const Site& site);
std::vector<Tiling> tf32_pipelines(const Site& site);
int64_t tf32_depth_parts(const Site& site);

// Each split takes so many keys of a slice.
inline constexpr int64_t kKeysInPanel = 64;

double pipelined_attention_cost(const Site& site);
std::vector<Tiling> attention_pipelines(const Site& site);

Writer write_pipelined, write_pipelined_attention;

}  // namespace camber::codegen::gpu
