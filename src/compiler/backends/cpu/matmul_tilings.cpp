#include <algorithm>

#include "compiler/backends/cpu/register_tile.h"
#include "compiler/backends/cpu/tasks.h"
#include "compiler/backends/cpu/tilings.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

bool can_read_left_in_place(const Site& site) {
  const Expr left = left_of(site);
  if (left->op != Op::Load || storage_type(site.graph[left->source]) != left->dtype) return false;
  const std::optional<Size> row_step = left->index.step(1);
  if (!row_step) return false;
  if (products_of(site).terms == 1) return left->index.step(2).has_value();
  // No word may reach past the end of a row.
  const bool fills_words =
      sizes_of(site.node).depth % products_of(site).terms == 0 && row_step->coefficient() % elements_in_word(site) == 0;
  return left->index.stride(2) == 1 && (scales_rows(site) || fills_words);
}

// The tiling with its bands, and the tasks that should share each.
std::pair<Tiling, Size> in_bands(Tiling tiling, const TileLoops& loops, const Site& site) {
  constexpr int64_t kAmpleTiles = 16;     // in a band, past which fetching the weights again costs nothing
  constexpr int64_t kAmpleColumns = 256;  // for a thread, past which scaling its rows again costs little
  const auto [matrices, rows, columns, depth] = sizes_of(site.node);
  const int64_t words = loops.depth_count().bound();
  // Fetching a cold weight takes as long as multiplying it with several rows.
  tiling.tasks =
      tasks_for(site, matrices * larger(rows, 8) * (scales_rows(site) ? depth : loops.depth_count()) * columns);
  // A matrix unit outruns every cache but its own, so its bands may fill most of that.
  tiling.band_floats = loops.products.form == Products::Form::Matrices
                           ? std::min(cached_floats(site, 10), 2 * kAmpleTiles * tiling.tile[0] * words)
                           : cached_floats(site, 3);
  if (loops.depth_count().is_constant())
    tiling.band_floats = std::max(tiling.band_floats, rows_to_hide_weights(site, loops) * words);
  const Size tasks = divide_up(tiling.tasks, matrices);
  const Size tiles = loops.is_ragged ? divide_up(rows, tiling.tile[0]) : rows / tiling.tile[0];
  const Size most_column_tasks =
      scales_rows(site) && rows.bound() > 4 ? larger(columns / kAmpleColumns, 1) : loops.blocks(tiling);
  const Size for_the_cache = larger(divide_up(rows * loops.depth_count(), tiling.band_floats), 1);
  const Size for_threads =
      larger(smaller(tasks, tiles / kAmpleTiles), smaller(divide_up(tasks, most_column_tasks), tiles / 4));
  const Size wanted = larger(for_the_cache, for_threads);
  const Size bands = loops.is_ragged ? smaller(wanted, tiles) : even_bands(site, wanted, tiles);
  tiling.grid = {matrices, bands};
  return {tiling,
          loops.is_ragged ? smaller(divide_up(tasks, bands), most_column_tasks) : column_tasks_for(tasks, bands)};
}

}  // namespace

std::vector<Tiling> matmul_tilings(const Site& site) {
  const bool packs_left = !can_read_left_in_place(site);
  const TileLoops loops = matmul_loops(site, packs_left);
  const Size all_rows = sizes_of(site.node).rows;
  const BandSizes rows = !loops.is_ragged
                             ? band_sizes(site, all_rows, 1)
                             : ragged_band(is_fused(site) ? smaller(all_rows, site.group.band_rows) : all_rows);
  const bool is_light = finishes_in_registers(site.node.result, loops);
  std::vector<Tiling> tilings = register_tiles(loops, rows, site.target);
  // How the best tile would be shared out shows which others suit the threads better.
  if (!is_fused(site) && !loops.is_ragged)
    tilings = register_tiles(loops, rows, site.target, in_bands(tilings.front(), loops, site).second);
  for (Tiling& tiling : tilings) {
    tiling.packs_left = packs_left;
    tiling.prefetches_results =
        loops.blocks(tiling).bound() > 1 && site.node.shape.count().typical() > cached_floats(site, 2);
    tiling.finishes_in_registers = is_light;
    if (is_fused(site)) {
      tiling.grid = {1, 1};
      tiling.band_floats = site.group.band_rows * loops.depth_count().bound();
      share_columns(tiling, loops, 1, rows.usual, site.target);
    } else {
      Size column_tasks;
      std::tie(tiling, column_tasks) = in_bands(tiling, loops, site);
      share_columns(tiling, loops, with_spare_tasks(site, tiling, column_tasks),
                    loops.is_ragged ? rows.usual : int64_t{all_rows / tiling.grid[1]}, site.target);
    }
  }
  return tilings;
}

}  // namespace camber::codegen::cpu
