#include "compiler/backends/cpu/tilings.h"

#include <algorithm>
#include <bit>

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
int64_t tasks_for(const Site& site, int64_t work) {
  if (is_fused(site)) return 1;
  const int64_t tasks = std::clamp<int64_t>(work / site.target.launch_cost, 1, site.launch.cores);
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(tasks)));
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
  return loops.depth_count() <= kShallowDepth && epilogue->dtype == DType::F32 && parts.size() <= kMostParts &&
         std::ranges::all_of(parts, is_quick);
}

bool can_read_left_in_place(const Site& site) {
  const Expr left = over_matrices(site.node.operands[0]);
  if (left->op != Op::Load || storage_type(site.graph[left->source]) != DType::F32) return false;
  return left->index.stride(1) &&
         (multiplies_pairs(site) ? left->index.stride(2) == 1 : left->index.stride(2).has_value());
}

void share_matmul(Tiling& tiling, const TileLoops& loops, const Site& site) {
  constexpr int64_t kAmpleTiles = 16;     // in a band, past which fetching the weights again costs nothing
  constexpr int64_t kAmpleColumns = 256;  // in a task, past which converting its rows again costs little
  const auto [matrices, rows, columns, depth] = sizes_of(site.node);
  // Fetching a cold weight takes as long as multiplying it with several rows.
  const int64_t work = checked_multiply(matrices * std::max<int64_t>(rows, 8), depth * columns);
  const int64_t tasks = divide_up(tasks_for(site, work), matrices);
  const int64_t tiles = rows / tiling.tile[0];
  const int64_t most_column_tasks =
      multiplies_pairs(site) && rows > 4 ? std::max<int64_t>(columns / kAmpleColumns, 1) : loops.blocks(tiling);
  const int64_t for_the_cache = divide_up(rows * loops.depth_count(), cached_floats(site, 3));
  const int64_t for_threads =
      std::max(std::min(tasks, tiles / kAmpleTiles), std::min(divide_up(tasks, most_column_tasks), tiles / 4));
  const int64_t bands = std::min(tiles, std::max(for_the_cache, for_threads));
  tiling.grid = {matrices, bands};
  share_columns(tiling, loops, std::min(divide_up(tasks, bands), most_column_tasks), rows / bands, site.target);
}

int64_t convolution_bands(const Site& site, const PaddedRow& row, int64_t tasks) {
  constexpr int64_t kAmplePixels = 128;  // in a band, past which fetching the weights again costs nothing
  const int64_t height = site.node.shape[1];
  const int64_t row_step = site.node.as<Convolution>().strides[0];
  // A band is at least as tall as its overlap with the next, or packing would outweigh the arithmetic.
  const int64_t overlap = std::max<int64_t>(divide_up(row.window(0), row_step) - 1, 1);
  const int64_t rows_that_fit =
      std::max((cached_floats(site, 4) / row.pitch() - row.window(0)) / row_step + 1, overlap);
  return std::max(divide_up(height, rows_that_fit),
                  std::min({tasks, divide_up(height, 2 * overlap), height * site.node.shape[2] / kAmplePixels}));
}

}  // namespace

std::vector<Tiling> loop_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 8;  // moving an element takes about as long as this many multiply-adds
  const Node& node = site.node;
  // A single result has no loop to share.
  if (element_count(node.shape) == (has_two_values(node) ? 2 : 1)) return {{.grid = {1}}};
  const int64_t elements = element_count(node.is<Map>() ? node.shape : node.operands[0].domain);
  return {{.grid = {tasks_for(site, checked_multiply(elements, kWorkPerElement))}}};
}

std::vector<Tiling> row_tilings(const Site& site) {
  constexpr int64_t kWorkPerElement = 32;  // scalar code with branches
  const int64_t work = checked_multiply(element_count(site.node.operands[0].domain), kWorkPerElement);
  return {{.grid = {std::min(element_count(site.node.shape) / site.node.shape.back(), tasks_for(site, work))}}};
}

std::vector<Tiling> matmul_tilings(const Site& site) {
  const bool packs_left = !can_read_left_in_place(site);
  const TileLoops loops = matmul_loops(site, packs_left);
  const BandSizes rows = band_sizes(site, sizes_of(site.node).rows, 1);
  const bool is_light = finishes_in_registers(site.node.result, loops);
  std::vector<Tiling> tilings = register_tiles(loops, rows, site.target);
  for (Tiling& tiling : tilings) {
    tiling.packs_left = packs_left;
    tiling.finishes_in_registers = is_light;
    if (is_fused(site)) {
      tiling.grid = {1, 1};
      share_columns(tiling, loops, 1, rows.usual, site.target);
    } else {
      share_matmul(tiling, loops, site);
    }
  }
  return tilings;
}

std::vector<Tiling> convolution_tilings(const Site& site) {
  const Shape& shape = site.node.shape;
  const int64_t groups = site.node.as<Convolution>().groups;
  // A tile only broadcasts its activations, so planar input can stay planar and need never be transposed.
  const Expr source = principal_load(site.graph, site.node.operands[0].value);
  const bool is_planar =
      source && (site.node.operands[1].domain[1] == 1 || pace(source->index, 2) < pace(source->index, 3));
  const PaddedRow row(site, is_planar);
  const TileLoops loops = row.direct_loops();
  const int64_t tasks =
      divide_up(tasks_for(site, checked_multiply(element_count(shape), loops.depth_count())), shape[0] * groups);
  const int64_t bands = is_fused(site) ? 1 : convolution_bands(site, row, tasks);
  const BandSizes pixels = band_sizes(site, shape[1], bands) * shape[2];
  const bool is_light = finishes_in_registers(site.node.result, loops);
  std::vector<Tiling> tilings = register_tiles(loops, pixels, site.target);
  for (Tiling& tiling : tilings) {
    tiling.is_planar = is_planar;
    tiling.finishes_in_registers = is_light;
    tiling.grid = {is_fused(site) ? 1 : shape[0], bands, groups};
    share_columns(tiling, loops, divide_up(tasks, bands), pixels.usual, site.target);
  }
  return tilings;
}

std::vector<Tiling> winograd_tilings(const Site& site) {
  constexpr int64_t kAmplePatches = 36;   // in a band, past which fetching the weights again costs little
  constexpr int64_t kAmpleColumns = 128;  // in a task, past which transforming the inputs again costs little
  const Shape& shape = site.node.shape;
  const PaddedRow row(site, false, 4);
  const int64_t down = divide_up(shape[1], 4);
  const int64_t across = divide_up(shape[2], 4);
  const int64_t tasks =
      divide_up(tasks_for(site, checked_multiply(element_count(shape), 9 * row.channels()) / 4), shape[0]);
  const int64_t patch_floats = 36 * (round_up(row.channels(), kPanelWidth) + shape[3]);
  const int64_t patches_that_fit = std::max(cached_floats(site, 6) / patch_floats, kAmplePatches);
  const int64_t wanted_bands =
      std::max(down * across / patches_that_fit, std::min(tasks, down * across / kAmplePatches));
  const int64_t bands = std::clamp<int64_t>(wanted_bands, 1, down);
  const BandSizes rows = BandSizes::dividing(down, bands);
  const TileLoops loops = row.winograd_loops(rows.most);
  std::vector<Tiling> tilings = register_tiles(loops, rows * across, site.target);
  for (Tiling& tiling : tilings) {
    tiling.grid = {shape[0], bands};
    share_columns(tiling, loops, std::min(divide_up(tasks, bands), shape[3] / kAmpleColumns), rows.usual * across,
                  site.target);
  }
  return tilings;
}

std::vector<Tiling> depthwise_tilings(const Site& site) {
  const Shape& shape = site.node.shape;
  const int64_t tasks = tasks_for(site, checked_multiply(element_count(shape), 2 * sizes_of(site.node).depth));
  const int64_t bands = std::min(tasks, shape[0] * shape[1]);
  std::vector<Tiling> tilings;
  for (const int64_t most : {16, 8, 12, 6}) {
    // A row of taps and one input stay in registers beside the sums.
    const int64_t widest = std::clamp<int64_t>(site.target.registers - site.node.operands[1].domain[3] - 1, 4, most);
    const Tiling tiling{.tile = {divide_up(shape[2], divide_up(shape[2], widest)), site.target.lanes},
                        .grid = {bands, std::min(tasks / bands, divide_up(shape[3], kPanelWidth))}};
    if (std::ranges::count(tilings, tiling) == 0) tilings.push_back(tiling);
  }
  return tilings;
}

}  // namespace camber::codegen::cpu
