#include "compiler/backends/cpu/tilings.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/backends/cpu/register_tile.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

bool is_fused(const Site& site) { return site.group.bands > 0; }

// How many tasks are worth making of this much work, counted in multiply-adds or their like.
Size tasks_for(const Site& site, const Size& work) {
  if (is_fused(site)) return 1;
  const Size tasks = larger(smaller(work / site.target.launch_cost, site.launch.cores), 1);
  return tasks.is_constant() ? Size(std::bit_floor(static_cast<uint64_t>(tasks.coefficient()))) : tasks;
}

// The tasks that share each band's columns. Together they come to a multiple of `tasks`, since with 18 tasks 16 threads
// would take as long as with 32. More of them cost little: a thread packs a band once for all of its own.
Size column_tasks_for(const Size& tasks, const Size& bands) {
  if (!tasks.is_constant() || !bands.is_constant()) return divide_up(tasks, bands);
  return tasks / std::gcd(tasks.coefficient(), bands.coefficient());
}

// Where the work is enough for every core, each gets a few tasks, so that the others can relieve one that lags.
Size with_spare_tasks(const Site& site, const Tiling& tiling, const Size& column_tasks) {
  constexpr int64_t kTasksForEach = 3;
  return column_tasks * (tiling.tasks == site.launch.cores && !has_run_time_sizes(site.node) ? kTasksForEach : 1);
}

// The nearest count that threads share evenly, if there can be that many.
Size even_bands(const Site& site, const Size& wanted, const Size& most) {
  if (!wanted.is_constant() || !most.is_constant()) return smaller(wanted, most);
  const int64_t cores = site.launch.cores;
  const auto near = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted.coefficient() * 3 / 2)));
  const int64_t even = wanted <= cores ? near : (wanted.coefficient() + cores / 2) / cores * cores;
  return even <= most ? Size(even) : smaller(wanted, most);
}

// As register_tiles() takes them.
int64_t even_column_tasks(const Size& tasks, const Size& bands) {
  return tasks.is_constant() && bands.is_constant() ? int64_t{column_tasks_for(tasks, bands)} : 1;
}

// The rows that a register tile is chosen for, where a step decides them. Most heights divide a long band.
BandSizes ragged_band(const Size& rows) {
  const int64_t usual = std::min<int64_t>(rows.bound(), 360);
  return {usual, usual, usual};
}

// The floats that fill so many sixteenths of the cache.
int64_t cached_floats(const Site& site, int64_t sixteenths) {
  return site.target.cache_bytes * sixteenths / 16 / int64_t{sizeof(float)};
}

// A light epilogue is a few quick instructions, which a tile can afford to repeat for each of its vectors.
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

// The rows that a band needs for the time of fetching the weights again to be lost in that of multiplying by them.
int64_t rows_to_hide_weights(const Site& site, const TileLoops& loops) {
  constexpr int64_t kLastLevelShare = 16;  // of the last cache, in sizes of a core's own
  const Size weights = loops.depth_count() * loops.columns;
  if (!weights.is_constant() || weights <= cached_floats(site, 8)) return 1;
  return weights <= kLastLevelShare * cached_floats(site, 16) ? 56 : 96;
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

std::vector<Tiling> loop_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 24;  // in multiply-adds, to move an element from another core's cache
  const Node& node = site.node;
  // A single result has no loop to share.
  if (node.shape.count().bound() <= (has_two_values(node) ? 2 : 1)) return {{.grid = {1}}};
  Size tasks =
      tasks_for(site, (node.operands.empty() ? node.shape : node.operands[0].domain).count() * kWorkPerElement);
  // Tasks share the outermost loop that is long enough. If they share an inner one, each walks through all the memory.
  const Size outer = *std::ranges::find_if(node.shape, [](const Size& extent) { return extent.bound() > 1; });
  if (tasks.is_constant() && outer.is_constant() && 2 * outer > tasks) tasks = smaller(tasks, outer);
  return {{.grid = {tasks}, .tasks = tasks}};
}

std::vector<Tiling> row_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 32;  // scalar code with branches
  const Size tasks = smaller(site.node.shape.between(0, -1).count(),
                             tasks_for(site, site.node.operands[0].domain.count() * kWorkPerElement));
  return {{.grid = {tasks}, .tasks = tasks}};
}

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

std::vector<Tiling> convolution_tilings(const Site& site) {
  const Sizes& shape = site.node.shape;
  const int64_t groups = site.node.as<Convolution>().groups;
  // A tile only broadcasts its activations, so planar input can stay planar and need never be transposed.
  const Expr source = principal_load(site.graph, site.node.operands[0].value);
  const bool is_planar = source && products_of(site).words(1) == 1 &&
                         (site.node.operands[1].domain[1] == 1 || pace(source->index, 2) < pace(source->index, 3));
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
