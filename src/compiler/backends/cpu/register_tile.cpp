#include "compiler/backends/cpu/register_tile.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;
using Form = Products::Form;

// A band may have few tiles, so these are to fetch the next weights between them.
constexpr int64_t kRaggedPrefetchingTiles = 4;
constexpr size_t kTilesOffered = 8;
constexpr int64_t kMaxTileRows = 16;
constexpr int64_t kMaxTileVectors = 8;    // each panel is a stream for the prefetcher to follow
constexpr double kIdleThreadsCost = 0.2;  // of one thread's time, the share that is worth paying to keep all busy

struct Tile {
  double cycles = 0;
  int64_t rows = 0;
  int64_t vectors = 0;
  bool crosses_rows = false;

  auto operator<=>(const Tile&) const = default;
};

// Of the weights that all the tiles of a band use, for them to stay in the cache beside the activations.
int64_t most_block_bytes(const Target& target) { return target.cache_bytes / 4; }

// On a core with two multiply-add units of latency four, and two load ports. Loads also count a little on their own,
// which favours the squarer of two tiles that both keep the units busy.
double cycles_for_step(Form form, int64_t rows, int64_t vectors) {
  if (form == Form::Matrices) {
    // An instruction takes sixteen steps, and loading one of its operands about as long again.
    const int64_t halves = divide_up(rows, kMaxTileRows);
    return static_cast<double>(std::max(halves * vectors, halves + 2 * vectors));
  }
  if (form == Form::Blocks) rows = round_up(rows, 2);
  const auto products = static_cast<double>(rows * vectors);
  const auto loads = static_cast<double>(rows + vectors);
  // Of the saturating form's three instructions two multiply, and only an addition waits for the last step.
  if (form == Form::Saturating) return std::max(products, loads / 2) + loads / 10 + 0.25;
  // A block's weights seldom stay in the first-level cache, and the second gives less than a vector in a cycle.
  return std::max({products / 2, loads / 2, 4.5, 1.4 * static_cast<double>(vectors)}) + loads / 10;
}

double cycles_for_one(const Tile& tile, int64_t vectors, const TileLoops& loops) {
  const int64_t depth = loops.depth_count().typical();
  const auto products = static_cast<double>(tile.rows * vectors);
  const bool has_halves = loops.products.form == Form::Matrices && tile.crosses_rows;
  const double step = cycles_for_step(loops.products.form, has_halves ? 2 * kMaxTileRows : tile.rows, vectors);
  const double addressing = tile.crosses_rows ? 3 * static_cast<double>(tile.rows) : 0;
  return static_cast<double>(depth) * step + 4 * products + addressing + 15;
}

double cycles_for_band(const Tile& tile, const TileLoops& loops, int64_t rows, const Target& target) {
  const int64_t run = tile.crosses_rows ? rows : std::min(rows, loops.run.count.bound());
  const int64_t tiles = divide_up(rows, run) * divide_up(run, tile.rows);
  const int64_t all_vectors = divide_up(loops.columns.bound(), target.lanes);
  const int64_t whole_blocks = all_vectors / tile.vectors;
  const int64_t depth = loops.depth_count().typical();
  double cycles = static_cast<double>(whole_blocks) * cycles_for_one(tile, tile.vectors, loops);
  if (all_vectors % tile.vectors > 0) cycles += cycles_for_one(tile, all_vectors % tile.vectors, loops);

  const auto block_bytes = static_cast<int64_t>(byte_size(loops.weight_type, {depth, tile.vectors, target.lanes}));
  if (tiles > 1 && block_bytes > most_block_bytes(target)) cycles *= 1 + 1 / static_cast<double>(tile.rows);
  // Rows a multiple of the page size apart share a set of the first-level cache, which may have only eight ways.
  if (loops.run.stride.coefficient() % 1024 == 0 && tile.rows > 8) cycles *= 1.5;
  // Each of two tiles widens for itself. Of more, the first also stores the weights, which costs as much again.
  const int64_t widenings = loops.widens_weights() ? std::min<int64_t>(tiles, 2) * all_vectors : 0;
  return cycles * static_cast<double>(tiles) + target.widening_cycles * static_cast<double>(widenings * depth);
}

int64_t vectors_that_fit(const Products& products, int64_t rows, const Target& target) {
  if (products.form == Form::Matrices) return 2;
  // A row also has its activations, and the products of two registers, which clang overlaps. Each holds two vectors.
  if (products.form == Form::Halves) return 2 * ((target.registers - 4) / rows - 3);
  // Blocks keep all their activations, a pair of rows to a register, and take the weights in turn.
  if (products.form == Form::Blocks) return (target.registers - divide_up(rows, 2) - 2) / round_up(rows, 2);
  return (target.registers - 1 - products.temporaries) / (rows + 1);
}

}  // namespace

BandSizes ragged_band(const Size& rows) {
  const int64_t usual = std::min<int64_t>(rows.bound(), 360);
  return {usual, usual, usual};
}

bool finishes_in_registers(const Expr& epilogue, const TileLoops& loops) {
  constexpr size_t kMostParts = 20;
  constexpr int64_t kShallowDepth = 64;  // past which a trip of the sums through memory is lost in the rest
  const auto is_quick = [](const Expr& part) {
    if (part->op == Op::Load) return part->index.is_affine();
    return part->dtype == DType::F32 && (part->op <= Op::Round || (part->op >= Op::Add && part->op <= Op::Mul) ||
                                         part->op == Op::Min || part->op == Op::Max);
  };
  const std::vector<Expr> parts = parts_of(epilogue);
  return loops.depth_count().bound() <= kShallowDepth && epilogue->dtype == DType::F32 && parts.size() <= kMostParts &&
         std::ranges::all_of(parts, is_quick);
}

std::vector<Tiling> register_tiles(const TileLoops& loops, const BandSizes& rows, const Target& target,
                                   int64_t column_tasks) {
  const int64_t all_vectors = divide_up(loops.columns.bound(), target.lanes);
  const bool has_matrices = loops.products.form == Form::Matrices;
  // A single row waits on memory, and a narrow block lets the prefetches of the next one start sooner.
  const int64_t widest = rows.most == 1 ? std::min(64 / target.lanes, kMaxTileVectors) : kMaxTileVectors;
  // There are four matrices of sums, and each byte of an activation needs its own.
  const int64_t tallest = (has_matrices && is_byte(loops.products.activations) ? 2 : 1) * kMaxTileRows;
  std::vector<Tile> tiles;
  for (int64_t height = 1; height <= std::min(rows.fewest, tallest); ++height) {
    const int64_t most_vectors = std::min({all_vectors, widest, vectors_that_fit(loops.products, height, target)});
    for (int64_t vectors = 1; vectors <= most_vectors; ++vectors) {
      // With paired loads, a tile should not straddle panels.
      if (target.has(kPairedLoads) && vectors < all_vectors && !std::has_single_bit(static_cast<uint64_t>(vectors)))
        continue;
      if (loops.products.form == Form::Halves && vectors == 1 && all_vectors > 1) continue;
      if (loops.is_ragged ? has_matrices : height <= loops.run.count)
        tiles.push_back({.rows = height, .vectors = vectors});
      // Each half of a matrix unit's tile may take one row of an image.
      if (has_matrices ? !loops.is_ragged && height == 2 * loops.run.count
                       : (loops.is_ragged || loops.run.count < rows.most) && height <= kMaxCrossingRows)
        tiles.push_back({.rows = height, .vectors = vectors, .crosses_rows = true});
    }
  }
  for (Tile& tile : tiles) {
    const int64_t blocks = divide_up(all_vectors, tile.vectors);
    const double idle = 1 - static_cast<double>(blocks) / static_cast<double>(round_up(blocks, column_tasks));
    tile.cycles = cycles_for_band(tile, loops, rows.usual, target) * (1 + kIdleThreadsCost * idle);
  }
  std::ranges::sort(tiles, std::less());
  std::vector<Tiling> tilings;
  for (const Tile& tile : std::span(tiles).first(std::min(tiles.size(), kTilesOffered)))
    tilings.push_back({.tile = {tile.rows, tile.vectors * target.lanes}, .crosses_rows = tile.crosses_rows});
  return tilings;
}

void share_columns(Tiling& tiling, const TileLoops& loops, const Size& tasks, int64_t rows, const Target& target) {
  tiling.grid.push_back(larger(smaller(tasks, loops.blocks(tiling)), 1));
  const int64_t tiles = divide_up(rows, tiling.tile[0]);
  const auto widened_bytes = static_cast<int64_t>(byte_size(DType::F32, {loops.depth_count().bound(), tiling.tile[1]}));
  tiling.widens_once = loops.widens_weights() && tiles > 2 && widened_bytes <= most_block_bytes(target);
  // Weights are cold, the rest of the model having evicted them, so the next block is fetched during this one, in
  // address order. That makes even a matrix-vector product a quarter faster than the hardware's prefetching alone.
  tiling.prefetch_bytes = divide_up(static_cast<int64_t>(byte_size(loops.weight_type, {tiling.tile[1]})),
                                    loops.is_ragged ? std::min(tiles, kRaggedPrefetchingTiles) : tiles);
}

}  // namespace camber::codegen::cpu
