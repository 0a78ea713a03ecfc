// The cost model of the register tile that matmuls and dense convolutions share.
#pragma once

#include "compiler/backends/cpu/tile_loops.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {

// Of a tile whose rows lie anywhere, since each then takes a general register.
inline constexpr int64_t kMaxCrossingRows = 10;

// The rows that a register tile is chosen for, where a step decides them. Most heights divide a long band.
BandSizes ragged_band(const ir::Size& rows);

// A light epilogue is a few quick instructions, which a tile can afford to repeat for each of its vectors.
bool finishes_in_registers(const ir::Expr& epilogue, const TileLoops& loops);

// The few tiles that are expected to be fastest, in that order. One whose blocks `column_tasks` cannot share evenly
// must be clearly faster.
std::vector<Tiling> register_tiles(const TileLoops& loops, const BandSizes& rows, const Target& target,
                                   int64_t column_tasks = 1);

// Adds to the grid an axis of at most `tasks` tasks that share the columns, and decides how each fetches its weights
// for a band of `rows`.
void share_columns(Tiling& tiling, const TileLoops& loops, const ir::Size& tasks, int64_t rows, const Target& target);

}  // namespace camber::codegen::cpu
