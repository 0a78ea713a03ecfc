// Attention in one pass over the keys, with its scores in registers.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen::gpu {

// The keys that a thread takes in each trip of its loop, and that a warp takes with matrix instructions.
inline constexpr int64_t kKeysForThread = 4;
inline constexpr int64_t kKeysForWarp = 32;

bool suits_attention(const ir::Graph& graph, const ir::Node& last);
bool suits_mma_attention(const ir::Graph& graph, const ir::Node& last);
std::vector<ir::NodeId> absorbed_by_attention(const ir::Graph& graph, const ir::Node& last);

// A tile is a few queries for as many lanes, or 16 for a warp, by some of the columns. The splits share the keys.
std::vector<Tiling> attention_tilings(const Site& site);

// What each thread carries from key to key: for each of its queries a maximum, a sum, and its share of the columns.
int64_t carried_floats(const Site& site, const Tiling& tiling);

// What a block passes between its threads in each trip, through shared memory, if the target has no shuffles.
int64_t passed_floats(const Site& site, int64_t queries);

}  // namespace camber::codegen::gpu
