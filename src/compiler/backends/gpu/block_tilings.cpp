#include "compiler/backends/gpu/block_tilings.h"

#include <algorithm>
#include <cmath>

#include "compiler/backends/gpu/grid.h"
#include "compiler/ir/access.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class MmaCost {
 public:
  explicit MmaCost(const Site& site) : site_(site), sizes_(typical_sizes_of(site.node)), cores_(own_cores(site)) {
    const Expr read = principal_load(site.graph, site.node.operands[0].value);
    left_bytes_ = read && storage_type(site.graph[read->source]) == DType::F16 ? 2 : 4;
    if (site.node.arithmetic != kInt16Arithmetic) return;
    // Two bytes cost what one float16 does.
    left_bytes_ = 2;
    sizes_.depth = divide_up(sizes_.depth, 2);
  }

  int64_t unroll_of(const Tiling& tiling) const {
    constexpr int64_t kRegisters = 112;  // for sums and operands, with room for two blocks on a multiprocessor
    const int64_t most = std::max<int64_t>((kRegisters - 4 * fragments_of(tiling)) / (4 * loads_of(tiling)), 1);
    return divide_up(turns_of(tiling), divide_up(turns_of(tiling), most));
  }

  // In cycles of one multiprocessor.
  double operator()(const Tiling& tiling) const {
    constexpr int64_t kBytesPerCycle = 40;  // from the last-level cache
    constexpr int64_t kLatency = 500;
    const BlockTile tile(tiling);
    const int64_t threads = site_.launch.threads;
    const int64_t batches = divide_up(tile.blocks(sizes_), cores_);
    const int64_t trips = divide_up(turns_of(tiling), tiling.unroll);
    const int64_t turns = trips * tiling.unroll * threads / site_.target.lanes;
    // Weights that fit in registers are partly there before the kernel ahead has ended.
    const int64_t right_bytes = trips == 1 && batches == 1 ? 1 : 2;
    const int64_t fetching =
        sizes_.depth * (std::min(tile.rows, sizes_.rows) * left_bytes_ + tile.columns * right_bytes) / kBytesPerCycle;
    const int64_t loading = turns * loads_of(tiling) * 8;
    const int64_t multiplying = turns * fragments_of(tiling) * 4;
    const int64_t finishing = divide_up(tile.rows * tile.columns, threads) * (60 + 16 * tiling.splits);
    // Two blocks at a time hide each other's waits.
    return static_cast<double>(batches) * static_cast<double>(std::max({fetching, loading, multiplying}) + finishing) +
           static_cast<double>(divide_up(batches, 2) * trips * kLatency);
  }

 private:
  static int64_t fragments_of(const Tiling& tiling) {
    return element_count(tiling.tile) / (kFragmentRows * kFragmentColumns);
  }
  int64_t turns_of(const Tiling& tiling) const { return divide_up(sizes_.depth, kFragmentDepth * tiling.splits); }

  // The 16-byte loads of each thread in one turn.
  int64_t loads_of(const Tiling& tiling) const {
    return tiling.tile[0] / kFragmentRows * left_bytes_ + tiling.tile[1] / kFragmentColumns;
  }

  const Site& site_;
  MatMulOf<int64_t> sizes_;
  int64_t cores_;
  int64_t left_bytes_ = 0;  // in which an element of the left operand is stored
};

}  // namespace

std::vector<Tiling> cheapest(const std::vector<Tiling>& tilings, const std::function<double(const Tiling&)>& cost) {
  constexpr size_t kTilesOffered = 8;
  std::vector<std::pair<double, size_t>> order;
  for (const Tiling& tiling : tilings) order.emplace_back(cost(tiling), order.size());
  std::ranges::sort(order);
  std::vector<Tiling> best;
  for (size_t place = 0; place < std::min(order.size(), kTilesOffered); ++place)
    best.push_back(tilings[order[place].second]);
  return best;
}

int64_t own_cores(const Site& site) {
  const auto terms_of = [](const Node& node) {
    if (!is_contraction(node)) return 0.0;
    return static_cast<double>(node.shape.count().typical()) * static_cast<double>(typical_sizes_of(node).depth);
  };
  double all = 0;
  for (const FusionGroup& group : site.launch.groups) all += terms_of(site.graph[group.nodes.front().id]);
  const double share = std::min(terms_of(site.node) / std::max(all, 1.0), 1.0);
  return std::max<int64_t>(std::llround(share * static_cast<double>(site.launch.cores)), 1);
}

double shared_tile_cost(const Site& site) {
  const MatMulOf<int64_t> sizes = typical_sizes_of(site.node);
  if (site.target.shared_bytes == 0 || sizes.depth < kSlice || sizes_of(site.node).depth.bound() > kMaxPlainSum)
    return kNever;
  const BlockTile tile(shared_tilings(site).front());
  const bool fills_chip = 3 * tile.blocks(sizes) >= 2 * site.launch.cores;
  return fills_chip && 2 * sizes.rows > tile.rows && 2 * sizes.columns > tile.columns ? 0.5 : kNever;
}

std::vector<Tiling> shared_tilings(const Site& site) {
  const MatMulOf<int64_t> sizes = typical_sizes_of(site.node);
  const int64_t threads = site.launch.threads;
  std::vector<Tiling> tilings;
  for (const int64_t down : {4, 8, 16, 32}) {
    for (const int64_t across : {4, 8, 16}) {
      const Tiling tiling{.tile = {kSide, kSide}, .grid = {down, across}, .splits = threads / (down * across)};
      if (tiling.splits >= 1 && tiling.splits <= 4) tilings.push_back(tiling);
    }
  }
  // In instructions of one thread, of which a copied element costs about four.
  return cheapest(tilings, [&](const Tiling& tiling) {
    const BlockTile tile(tiling);
    const int64_t copies = (tile.rows + tile.columns) * kSlice * tile.splits / threads;
    const int64_t turns = divide_up(sizes.depth, kSlice * tile.splits);
    const int64_t block = turns * (kSlice * (kSide * kSide + 2) + 4 * copies) + 400 / tile.splits;
    return static_cast<double>(divide_up(tile.blocks(sizes), site.launch.cores)) * static_cast<double>(block);
  });
}

std::vector<Tiling> mma_tilings(const Site& site) {
  const MmaCost cost(site);
  const int64_t warps = site.launch.threads / site.target.lanes;
  std::vector<Tiling> tilings;
  for (const int64_t row_fragments : {1, 2, 4}) {
    for (const int64_t column_fragments : {1, 2, 3, 4, 6, 8}) {
      for (int64_t down = 1; down <= warps; down *= 2) {
        for (int64_t across = 1; down * across <= warps; across *= 2) {
          Tiling tiling{.tile = {row_fragments * kFragmentRows, column_fragments * kFragmentColumns},
                        .grid = {down, across},
                        .splits = warps / down / across};
          tiling.unroll = cost.unroll_of(tiling);
          if (4 * BlockTile(tiling).partial_sums() <= site.target.shared_bytes) tilings.push_back(tiling);
        }
      }
    }
  }
  return cheapest(tilings, cost);
}

// Fitted to launches on an H100.
double mma_cycles(const Site& site) { return 700 + 1.5 * MmaCost(site)(mma_tilings(site).front()); }

}  // namespace camber::codegen::gpu
