// Tile sizes and task counts. They follow from the sizes and the target alone, never from the number of threads.
#pragma once

#include <array>
#include <string>

#include "base/dtype.h"
#include "compiler/codegen/cpu/target.h"

namespace camber::codegen {

// How many tasks are worth making of this much work, counted in multiply-adds or their like.
int64_t tasks_for(int64_t work);

// The compiler's side of kernels::Tiling.
struct Tiling {
  struct Loop {
    int64_t count = 1;
    int64_t stride = 0;
  };

  int64_t columns = 0;
  std::array<Loop, 3> depth;
  int64_t tile_rows = 1;
  int64_t tile_vectors = 1;
  int64_t column_tasks = 1;
  int64_t widened_floats = 0;  // of scratch, if the weights are widened once
  int64_t prefetch_step = 0;

  int64_t depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
  std::string initializer() const;
};

// Chooses the tile for bands of at least `rows` rows.
void choose_tile(Tiling& tiling, int64_t rows, DType weight_type, const CpuTarget& target);

// Shares the columns among at most `tasks` tasks, and decides how each fetches its weights for a band of `rows` rows.
void choose_column_tasks(Tiling& tiling, int64_t rows, int64_t tasks, DType weight_type, const CpuTarget& target);

}  // namespace camber::codegen
