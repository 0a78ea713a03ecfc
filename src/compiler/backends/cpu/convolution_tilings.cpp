#include <algorithm>

#include "compiler/backends/cpu/register_tile.h"
#include "compiler/backends/cpu/tasks.h"
#include "compiler/backends/cpu/tilings.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// A band is at least as tall as its overlap with the next, or packing would outweigh the arithmetic.
int64_t overlap_of(const Site& site, const PaddedRow& row) {
  return std::max<int64_t>(divide_up(row.window(0), site.node.as<Convolution>().strides[0]) - 1, 1);
}

Size convolution_bands(const Site& site, const PaddedRow& row, const Size& tasks) {
  constexpr int64_t kAmplePixels = 128;  // in a band, past which fetching the weights again costs nothing
  constexpr int64_t kFewestPixels = 48;  // where the columns are too few to share
  constexpr int64_t kUsualVectors = 4;   // of a tile
  const Size height = site.node.shape[1];
  const int64_t row_step = site.node.as<Convolution>().strides[0];
  const int64_t overlap = overlap_of(site, row);
  const Size rows_that_fit = larger((cached_floats(site, 4) / row.pitch() - row.window(0)) / row_step + 1, overlap);
  const Size pixels = height * site.node.shape[2];
  const int64_t blocks =
      divide_up(int64_t{site.node.shape[3]} / site.node.as<Convolution>().groups, kUsualVectors * site.target.lanes);
  const Size for_threads =
      larger(smaller(tasks, pixels / kAmplePixels), smaller(divide_up(tasks, blocks), pixels / kFewestPixels));
  const Size for_the_cache = divide_up(height, rows_that_fit);
  Size wanted = larger(for_the_cache, smaller(for_threads, divide_up(height, 2 * overlap)));
  if (has_run_time_sizes(site.node)) return wanted;
  const Size for_the_weights = divide_up(pixels, rows_to_hide_weights(site, row.direct_loops()));
  return even_bands(site, smaller(wanted, for_the_weights), divide_up(height, overlap));
}

}  // namespace

std::vector<Tiling> convolution_tilings(const Site& site) {
  const Sizes& shape = site.node.shape;
  const int64_t groups = site.node.as<Convolution>().groups;
  // A tile only broadcasts its activations, so planar input can stay planar and need never be transposed.
  const Expr source = principal_load(site.graph, site.node.operands[0].value);
  const bool is_planar =
      source && products_of(site).words(1) == 1 && (site.node.operands[1].domain[1] == 1 || reads_planes(source));
  const PaddedRow row(site, is_planar);
  const TileLoops loops = row.direct_loops();
  const Size all_tasks = tasks_for(site, shape.count() * loops.depth_count());
  const Size tasks = divide_up(all_tasks, shape[0] * groups);
  const Size bands = is_fused(site) ? Size(1) : convolution_bands(site, row, tasks);
  const BandSizes pixels =
      loops.is_ragged ? ragged_band(shape[1] * shape[2]) : band_sizes(site, shape[1], bands) * shape[2];
  const int64_t fewest_rows = (overlap_of(site, row) - 1) * site.node.as<Convolution>().strides[0] + row.window(0);
  const bool is_light = finishes_in_registers(site.node.result, loops);
  std::vector<Tiling> tilings = register_tiles(loops, pixels, site.target, even_column_tasks(tasks, bands));
  for (Tiling& tiling : tilings) {
    tiling.is_planar = is_planar;
    tiling.finishes_in_registers = is_light;
    tiling.tasks = all_tasks;
    tiling.band_floats = std::max(cached_floats(site, 4), checked_multiply(fewest_rows, row.pitch().bound()));
    tiling.grid = {is_fused(site) ? Size(1) : shape[0], bands, groups};
    share_columns(tiling, loops, with_spare_tasks(site, tiling, column_tasks_for(tasks, bands)), pixels.usual,
                  site.target);
  }
  return tilings;
}

std::vector<Tiling> small_winograd_tilings(const Site& site) {
  constexpr int64_t kAmplePatches = 48;  // in a batch, past which transforming the weights again costs little
  constexpr int64_t kUsualVectors = 2;   // of a tile
  const Sizes& shape = site.node.shape;
  const PaddedRow row(site, false, 2);
  const Size across = divide_up(shape[2], 2);
  const Size down = divide_up(shape[1], 2);
  const Size all_tasks = tasks_for(site, shape.count() * 4 * row.words());
  const Size tasks = divide_up(all_tasks, shape[0]);
  const int64_t batch = std::max(cached_floats(site, 4) / (16 * row.words()), 2 * kAmplePatches);
  const int64_t blocks = divide_up(int64_t{shape[3]}, kUsualVectors * site.target.lanes);
  const Size for_threads = smaller(divide_up(tasks, blocks), 2 * down * across / kAmplePatches);
  const Size for_the_cache = divide_up(down, larger(Size(batch) / larger(across, 1), 1));
  // With constant sizes, an odd row joins the last band.
  const bool is_ragged = has_run_time_sizes(site.node);
  const Size pairs = is_ragged ? down : shape[1] / 2;
  const Size wanted = larger(for_the_cache, for_threads);
  const Size bands = larger(is_ragged ? smaller(wanted, pairs) : even_bands(site, wanted, pairs), 1);

  const int64_t patches = is_ragged ? batch : int64_t{divide_up(down, bands) * across};
  const int64_t usual = divide_up(patches, divide_up(patches, batch));
  const TileLoops loops = row.small_winograd_loops(usual);
  // The plain form, which the kernel falls back on, takes the same tile across the pixels of a band.
  const int64_t tallest = is_ragged ? kMaxCrossingRows : int64_t{larger(pairs / bands * 2, 1) * shape[2]};
  std::vector<Tiling> tilings =
      register_tiles(loops, {std::min(tallest, usual), usual, usual}, site.target, even_column_tasks(tasks, bands));
  // A block that ends inside a panel shares its lines with the next, and each chunk would fetch them for both.
  const auto splits_panel = [&](const Tiling& tiling) { return tiling.tile[1] % kPanelWidth != 0; };
  if (shape[3] % kPanelWidth == 0 && !std::ranges::all_of(tilings, splits_panel)) std::erase_if(tilings, splits_panel);
  for (Tiling& tiling : tilings) {
    tiling.crosses_rows = true;
    tiling.chunk = {usual, loops.depth_count()};
    tiling.tasks = all_tasks;
    // With run-time sizes a band has one row of patches, or no more than a batch of them.
    tiling.band_floats = is_ragged ? 4 * row.pitch().bound() + 2 * batch * round_up(4 * row.words(), kPanelWidth)
                                   : int64_t{(2 * divide_up(pairs, bands) + 4) * row.pitch()};
    const Size column_tasks = with_spare_tasks(site, tiling, column_tasks_for(tasks, bands));
    tiling.grid = {shape[0], bands, larger(smaller(column_tasks, loops.blocks(tiling)), 1)};
    const auto block_bytes = static_cast<int64_t>(byte_size(row.direct_loops().weight_type, {9, tiling.tile[1]}));
    tiling.prefetch_bytes = divide_up(block_bytes, 16 * divide_up(usual, tiling.tile[0]));
  }
  return tilings;
}

std::vector<Tiling> winograd_tilings(const Site& site) {
  constexpr int64_t kAmplePatches = 36;   // in a band, past which fetching the weights again costs little
  constexpr int64_t kFewestPatches = 24;  // where a thread would otherwise have no task
  constexpr int64_t kFewestColumns = 32;  // in a task; each thread transforms a band's inputs once for all of its own
  const Shape shape = site.node.shape;
  const PaddedRow row(site, false, 4);
  const int64_t down = divide_up(shape[1], 4);
  const int64_t across = divide_up(shape[2], 4);
  const int64_t tasks =
      divide_up(tasks_for(site, checked_multiply(element_count(shape), 9 * row.words()) / 4), shape[0]);
  const int64_t patch_floats = 36 * (round_up(row.words(), kPanelWidth) + shape[3]);
  const int64_t patches_that_fit = std::max(cached_floats(site, 6) / patch_floats, kAmplePatches);
  const int64_t most_column_tasks = std::max<int64_t>(shape[3] / kFewestColumns, 1);
  const int64_t wanted_bands = std::max(down * across / patches_that_fit,
                                        std::min(divide_up(tasks, most_column_tasks), down * across / kFewestPatches));
  const int64_t bands = std::clamp<int64_t>(wanted_bands, 1, down);
  const BandSizes rows = BandSizes::dividing(down, bands);
  const TileLoops loops = row.winograd_loops(rows.most);
  const int64_t column_tasks = std::min(divide_up(tasks, bands), most_column_tasks);
  std::vector<Tiling> tilings = register_tiles(loops, rows * across, site.target, column_tasks);
  for (Tiling& tiling : tilings) {
    tiling.grid = {shape[0], bands};
    share_columns(tiling, loops, column_tasks, rows.usual * across, site.target);
  }
  return tilings;
}

std::vector<Tiling> depthwise_tilings(const Site& site) {
  const Sizes& shape = site.node.shape;
  const Size tasks = tasks_for(site, shape.count() * 2 * sizes_of(site.node).depth);
  const Size bands = smaller(tasks, shape[0] * shape[1]);
  const int64_t width = shape[2].bound();
  std::vector<Tiling> tilings;
  for (const int64_t most : shape[2].is_constant() ? Shape{16, 8, 12, 6} : Shape{8, 12, 6}) {
    // A row of taps and one input stay in registers beside the sums. An input from several groups takes two.
    const Shape filter = site.node.operands[1].domain;
    const int64_t widest = std::clamp<int64_t>(site.target.registers - filter[3] - (filter[1] > 1 ? 2 : 1), 4, most);
    const Tiling tiling{.tile = {divide_up(width, divide_up(width, widest)), site.target.lanes},
                        .grid = {bands, larger(smaller(tasks / bands, divide_up(shape[3], kPanelWidth)), 1)},
                        .tasks = tasks};
    if (std::ranges::count(tilings, tiling) == 0) tilings.push_back(tiling);
  }
  return tilings;
}

}  // namespace camber::codegen::cpu
