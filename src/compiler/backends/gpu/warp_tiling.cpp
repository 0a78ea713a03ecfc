#include "compiler/backends/gpu/warp_tiling.h"

#include <algorithm>
#include <vector>

namespace camber::codegen {
namespace {

class CostModel {
 public:
  CostModel(const ProductSizes& sizes, int64_t left_bytes, const Gpu& gpu)
      : sizes_(sizes), left_bytes_(left_bytes), gpu_(gpu) {}

  int64_t unroll_of(const WarpTiling& tiling) const {
    constexpr int64_t kRegisters = 112;  // for sums and operands, with room for two blocks on a multiprocessor
    const int64_t spare = kRegisters - 4 * tiling.row_fragments * tiling.column_fragments;
    const int64_t most = std::max<int64_t>(spare / (4 * loads_of(tiling)), 1);
    return divide_up(turns_of(tiling), divide_up(turns_of(tiling), most));
  }

  // In cycles of one multiprocessor.
  double cost_of(const WarpTiling& tiling) const {
    constexpr int64_t kBytesPerCycle = 40;  // from the last-level cache
    constexpr int64_t kLatency = 500;
    const BlockTile tile = tiling.tile();
    const int64_t rounds = divide_up(tile.blocks(sizes_), gpu_.blocks);
    const int64_t steps = divide_up(turns_of(tiling), tiling.unroll);
    const int64_t turns = steps * tiling.unroll * gpu_.threads / kWarpThreads;
    // Weights that fit in registers are partly there before the kernel ahead has ended.
    const int64_t right_bytes = steps == 1 && rounds == 1 ? 1 : 2;
    const int64_t fetching =
        sizes_.depth * (std::min(tile.rows, sizes_.rows) * left_bytes_ + tile.columns * right_bytes) / kBytesPerCycle;
    const int64_t loading = turns * loads_of(tiling) * 8;
    const int64_t multiplying = turns * tiling.row_fragments * tiling.column_fragments * 4;
    const int64_t finishing = divide_up(tile.rows * tile.columns, gpu_.threads) * (60 + 16 * tiling.splits);
    // Two blocks at a time hide each other's waits.
    return static_cast<double>(rounds) * static_cast<double>(std::max({fetching, loading, multiplying}) + finishing) +
           static_cast<double>(divide_up(rounds, 2) * steps * kLatency);
  }

 private:
  int64_t turns_of(const WarpTiling& tiling) const { return divide_up(sizes_.depth, kFragmentDepth * tiling.splits); }

  // The 16-byte loads of each thread in one turn.
  int64_t loads_of(const WarpTiling& tiling) const {
    return tiling.row_fragments * left_bytes_ + tiling.column_fragments;
  }

  ProductSizes sizes_;
  int64_t left_bytes_;
  Gpu gpu_;
};

}  // namespace

WarpTiling choose_warp_tiling(const ProductSizes& sizes, int64_t left_bytes, const Gpu& gpu) {
  const CostModel model(sizes, left_bytes, gpu);
  const int64_t warps = gpu.threads / kWarpThreads;
  std::vector<WarpTiling> candidates;
  for (const int64_t row_fragments : {1, 2, 4}) {
    for (const int64_t column_fragments : {1, 2, 3, 4, 6, 8}) {
      for (int64_t down = 1; down <= warps; down *= 2) {
        for (int64_t across = 1; down * across <= warps; across *= 2) {
          WarpTiling tiling{row_fragments, column_fragments, down, across, warps / down / across};
          tiling.unroll = model.unroll_of(tiling);
          if (4 * tiling.tile().partial_sums() <= kMaxSharedBytes) candidates.push_back(tiling);
        }
      }
    }
  }
  return std::ranges::min(candidates, {}, [&](const WarpTiling& tiling) { return model.cost_of(tiling); });
}

}  // namespace camber::codegen
