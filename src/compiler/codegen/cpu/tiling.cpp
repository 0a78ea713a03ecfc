#include "compiler/codegen/cpu/tiling.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "base/shape.h"

namespace camber::codegen {
namespace {
int64_t knob(const char* n, int64_t d) { return getenv(n) ? atol(getenv(n)) : d; }

constexpr int64_t kMaxTileRows = 10;           // each takes a general register in a convolution
constexpr int64_t kMaxTileVectors = 8;         // each panel is a stream for the prefetcher to follow
constexpr int64_t kMaxBlockBytes = 256 << 10;  // of weights, for them to stay in the second-level cache

// Cycles for one step of depth, on a core with two multiply-add units of latency four and two load ports. Loads also
// count a little on their own, which favours the squarer of two tiles that both keep the units busy.
double step_cycles(int64_t rows, int64_t vectors) {
  const auto products = static_cast<double>(rows * vectors);
  const auto loads = static_cast<double>(rows + vectors);
  return std::max({products / 2, loads / 2, 4.5}) + loads / 10;
}

}  // namespace

int64_t tasks_for(int64_t work) {
  // A task is a few microseconds at least, which is what handing it to another thread costs.
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(work / 200'000, 1, 16))));
}

std::string Tiling::initializer() const {
  const std::string loops =
      joined(depth, ", ", [](const Loop& loop) { return formatted("{{{}, {}}}", loop.count, loop.stride); });
  return formatted(
      "{{.columns = {}, .depth = {{{}}}, .tile_rows = {}, .tile_vectors = {}, .column_tasks = {}, .widen_once = {}, "
      ".prefetch_step = {}}}",
      columns, loops, tile_rows, tile_vectors, column_tasks, widened_floats > 0, prefetch_step);
}

void choose_tile(Tiling& tiling, int64_t rows, DType weight_type, const CpuTarget& target) {
  const int64_t all_vectors = divide_up(tiling.columns, target.lanes);
  const int64_t vector_bytes = tiling.depth_count() * target.lanes * static_cast<int64_t>(size_of(weight_type));
  double best = std::numeric_limits<double>::infinity();
  for (int64_t tile_rows = 1; tile_rows <= std::min(rows, knob("K_ROWS", kMaxTileRows)); ++tile_rows) {
    for (int64_t vectors = 1; vectors <= std::min(all_vectors, knob("K_VEC", kMaxTileVectors)); ++vectors) {
      if ((tile_rows + 1) * vectors + 1 > target.registers) break;
      const int64_t rest = all_vectors % vectors;
      const int64_t whole_blocks = all_vectors / vectors;
      const int64_t tiles = divide_up(rows, tile_rows);
      double cycles = static_cast<double>(whole_blocks) * step_cycles(tile_rows, vectors);
      if (rest > 0) cycles += step_cycles(tile_rows, rest);
      cycles *= static_cast<double>(tiles);
      if (tiles > 1 && vectors * vector_bytes > kMaxBlockBytes) cycles *= 1 + 1 / static_cast<double>(tile_rows);
      if (cycles < best) {
        best = cycles;
        tiling.tile_rows = tile_rows;
        tiling.tile_vectors = vectors;
      }
    }
  }
}

void choose_column_tasks(Tiling& tiling, int64_t rows, int64_t tasks, DType weight_type, const CpuTarget& target) {
  const int64_t width = tiling.tile_vectors * target.lanes;
  const int64_t tiles = divide_up(rows, tiling.tile_rows);
  tiling.column_tasks = std::min(divide_up(tiling.columns, width), tasks);
  const int64_t block_floats = tiling.depth_count() * width;
  if (weight_type == DType::F16 && tiles > knob("K_WT", 2) && block_floats * 4 <= knob("K_WIDEN", kMaxBlockBytes))
    tiling.widened_floats = block_floats;
  // Weights are cold, the rest of the model having evicted them, so the next block is fetched during this one.
  if (tiles > 1 && knob("K_PF", 1))
    tiling.prefetch_step = std::min<int64_t>(divide_up(width * static_cast<int64_t>(size_of(weight_type)), tiles), 64);
}

}  // namespace camber::codegen
