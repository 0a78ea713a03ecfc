// Tile sizes and task counts. They follow from the sizes and the target alone, never from the number of threads.
#pragma once

#include <array>
#include <string>

#include "base/dtype.h"
#include "compiler/backends/cpu/target.h"

namespace camber::codegen {

// How many tasks are worth making of this much work, counted in multiply-adds or their like.
int64_t tasks_for(int64_t work);

// The rows that one call of a kernel template is given.
struct Bands {
  int64_t fewest = 0;
  int64_t usual = 0;
  int64_t most = 0;

  static Bands dividing(int64_t rows, int64_t count);
  Bands operator*(int64_t factor) const { return {fewest * factor, usual * factor, most * factor}; }
};

// The compiler's side of kernels::Tiling. Callers fill in the first five fields.
struct Tiling {
  struct Loop {
    int64_t count = 1;
    int64_t stride = 0;
  };

  int64_t columns = 0;
  std::array<Loop, 3> depth;
  Loop run;
  DType weight_type = DType::F32;  // int32 for pairs of int16
  bool light_epilogue = false;

  int64_t tile_rows = 1;
  int64_t tile_vectors = 1;
  int64_t blocks = 1;  // of columns, each a tile wide
  int64_t column_tasks = 1;
  int64_t widened_floats = 0;  // of scratch, if the weights are widened once
  int64_t prefetch_step = 0;

  // Takes the tile that is expected to be fastest, or for a `rank` above 0 one that is further down that list.
  void choose_tile(const Bands& rows, const CpuTarget& target, int rank);

  // Shares the columns among at most `tasks` tasks, and decides how each fetches its weights for a band of `rows`.
  void share_columns(int64_t tasks, int64_t rows, const CpuTarget& target);

  int64_t depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
  std::string initializer() const;
};

}  // namespace camber::codegen
