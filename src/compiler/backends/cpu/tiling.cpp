#include "compiler/backends/cpu/tiling.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/shape.h"

namespace camber::codegen {
namespace {

constexpr int64_t kMaxTileRows = 16;
constexpr int64_t kMaxScatteredRows = 10;      // each takes a general register
constexpr int64_t kMaxTileVectors = 8;         // each panel is a stream for the prefetcher to follow
constexpr int64_t kMaxBlockBytes = 256 << 10;  // of weights, for them to stay in the second-level cache
constexpr int64_t kShallowDepth = 64;          // past which a trip of the sums through memory is lost in the rest

struct Tile {
  double cycles = 0;
  int64_t rows = 0;
  int64_t vectors = 0;
  bool scattered = false;  // it may cross from one run of rows to the next

  auto operator<=>(const Tile&) const = default;
};

// On a core with two multiply-add units of latency four, and two load ports. Loads also count a little on their own,
// which favours the squarer of two tiles that both keep the units busy.
double cycles_for_one(const Tile& tile, int64_t vectors, int64_t depth) {
  const auto products = static_cast<double>(tile.rows * vectors);
  const auto loads = static_cast<double>(tile.rows + vectors);
  const double step = std::max({products / 2, loads / 2, 4.5}) + loads / 10;
  const double addressing = tile.scattered ? 3 * static_cast<double>(tile.rows) : 0;
  return static_cast<double>(depth) * step + 4 * products + addressing + 15;
}

double cycles_for_band(const Tile& tile, const Tiling& tiling, int64_t rows, const CpuTarget& target) {
  const int64_t run = tile.scattered ? rows : std::min(rows, tiling.run.count);
  const int64_t tiles = divide_up(rows, run) * divide_up(run, tile.rows);
  const int64_t all_vectors = divide_up(tiling.columns, target.lanes);
  const int64_t whole_blocks = all_vectors / tile.vectors;
  double cycles = static_cast<double>(whole_blocks) * cycles_for_one(tile, tile.vectors, tiling.depth_count());
  if (all_vectors % tile.vectors > 0) cycles += cycles_for_one(tile, all_vectors % tile.vectors, tiling.depth_count());

  const auto block_bytes =
      static_cast<int64_t>(byte_size(tiling.weight_type, {tiling.depth_count(), tile.vectors, target.lanes}));
  if (tiles > 1 && block_bytes > kMaxBlockBytes) cycles *= 1 + 1 / static_cast<double>(tile.rows);
  // Rows a multiple of the page size apart share a set of the first-level cache, which may have only eight ways.
  if (tiling.run.stride % 1024 == 0 && tile.rows > 8) cycles *= 1.5;
  // Each of two tiles widens for itself. Of more, the first also stores the weights, which costs as much again.
  const int64_t widenings = tiling.weight_type == DType::F16 ? std::min<int64_t>(tiles, 2) * all_vectors : 0;
  return cycles * static_cast<double>(tiles) +
         target.widening_cycles * static_cast<double>(widenings * tiling.depth_count());
}

}  // namespace

int64_t tasks_for(int64_t work) {
  // A task is a few microseconds at least, which is what handing it to another thread costs.
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(work / 200'000, 1, 16))));
}

Bands Bands::dividing(int64_t rows, int64_t count) {
  return {rows / count, (rows + count / 2) / count, divide_up(rows, count)};
}

void Tiling::choose_tile(const Bands& rows, const CpuTarget& target, int rank) {
  const int64_t all_vectors = divide_up(columns, target.lanes);
  // Beside the sums and weights: an activation, and for int16 without VNNI a product.
  const int64_t free_registers = target.registers - (weight_type == DType::I32 ? 2 : 1);
  // A single row waits on memory, and a narrow block lets the prefetches of the next one start sooner.
  const int64_t widest = rows.most == 1 ? std::min(64 / target.lanes, kMaxTileVectors) : kMaxTileVectors;
  std::vector<Tile> tiles;
  for (int64_t height = 1; height <= std::min(rows.fewest, kMaxTileRows); ++height) {
    const int64_t most_vectors = std::min({all_vectors, widest, free_registers / (height + 1)});
    for (int64_t vectors = 1; vectors <= most_vectors; ++vectors) {
      if (target.pairs_loads && vectors < all_vectors && !std::has_single_bit(static_cast<uint64_t>(vectors))) continue;
      if (height <= run.count) tiles.push_back({.rows = height, .vectors = vectors});
      if (run.count < rows.most && height <= kMaxScatteredRows) {
        tiles.push_back({.rows = height, .vectors = vectors, .scattered = true});
      }
    }
  }
  for (Tile& tile : tiles) tile.cycles = cycles_for_band(tile, *this, rows.usual, target);
  std::ranges::sort(tiles, std::less());
  const Tile& chosen = tiles[rank % tiles.size()];
  tile_rows = chosen.rows;
  tile_vectors = chosen.vectors;
  blocks = divide_up(all_vectors, tile_vectors);
  if (chosen.scattered) run.count = 0;
}

void Tiling::share_columns(int64_t tasks, int64_t rows, const CpuTarget& target) {
  column_tasks = std::clamp<int64_t>(tasks, 1, blocks);
  const int64_t tiles = divide_up(rows, tile_rows);
  const int64_t width = tile_vectors * target.lanes;
  const int64_t block_floats = depth_count() * width;
  if (weight_type == DType::F16 && tiles > 2 && block_floats * 4 <= kMaxBlockBytes) widened_floats = block_floats;
  // Weights are cold, the rest of the model having evicted them, so the next block is fetched during this one, in
  // address order. That makes even a matrix-vector product a quarter faster than the hardware's prefetching alone.
  const auto step_bytes = static_cast<int64_t>(byte_size(weight_type, {width}));
  prefetch_step = divide_up(step_bytes, tiles);
}

std::string Tiling::initializer() const {
  const auto spell = [](const Loop& loop) { return formatted("{{{}, {}}}", loop.count, loop.stride); };
  return formatted(
      "Tiling{{.columns = {}, .depth = {{{}}}, .run = {}, .tile_rows = {}, .tile_vectors = {}, .column_tasks = {}, "
      ".widen_once = {}, .prefetch_step = {}, .finish_in_registers = {}}}",
      columns, joined(depth, ", ", spell), spell(run), tile_rows, tile_vectors, column_tasks, widened_floats > 0,
      prefetch_step, light_epilogue && depth_count() <= kShallowDepth);
}

}  // namespace camber::codegen
