#include "compiler/codegen/gpu/warp_tiling.h"

#include <algorithm>
#include <vector>

namespace camber::codegen {
namespace {

constexpr int64_t kWarps = kBlockThreads / kWarpThreads;

int64_t turns_of(const ProductSizes& sizes, const WarpTiling& tiling) {
  return divide_up(sizes.depth, kFragmentDepth * tiling.splits);
}

// The 16-byte loads of each thread in one turn.
int64_t loads_of(const ProductSizes& sizes, const WarpTiling& tiling) {
  return tiling.row_fragments * sizes.left_bytes + tiling.column_fragments;
}

int64_t unroll_of(const ProductSizes& sizes, const WarpTiling& tiling) {
  const int64_t registers = 112 - 4 * tiling.row_fragments * tiling.column_fragments;
  const int64_t most = std::max<int64_t>(registers / (4 * loads_of(sizes, tiling)), 1);
  const int64_t turns = turns_of(sizes, tiling);
  return divide_up(turns, divide_up(turns, most));
}

// In cycles of one multiprocessor.
double cost_of(const ProductSizes& sizes, const WarpTiling& tiling, const Gpu& gpu) {
  constexpr int64_t kBytesPerCycle = 40;  // from the last-level cache
  constexpr int64_t kLatency = 500;
  const int64_t blocks =
      sizes.batch * divide_up(sizes.rows, tiling.rows()) * divide_up(sizes.columns, tiling.columns());
  const int64_t steps = divide_up(turns_of(sizes, tiling), tiling.unroll);
  const int64_t turns = steps * tiling.unroll * kWarps;
  // Weights that fit in registers arrive while the kernel before is still running.
  const int64_t weight_bytes = steps == 1 && blocks <= gpu.multiprocessors ? 1 : 2;
  const int64_t fetching = sizes.depth *
                           (std::min(tiling.rows(), sizes.rows) * sizes.left_bytes + tiling.columns() * weight_bytes) /
                           kBytesPerCycle;
  const int64_t loading = turns * loads_of(sizes, tiling) * 8;
  const int64_t multiplying = turns * tiling.row_fragments * tiling.column_fragments * 4;
  const int64_t finishing = divide_up(tiling.rows() * tiling.columns(), kBlockThreads) * (60 + 16 * tiling.splits);
  const int64_t rounds = divide_up(blocks, gpu.multiprocessors);
  // Two blocks at a time hide each other's waits.
  return static_cast<double>(rounds) * static_cast<double>(std::max({fetching, loading, multiplying}) + finishing) +
         static_cast<double>(divide_up(rounds, 2) * steps * kLatency);
}

}  // namespace

WarpTiling choose_warp_tiling(const ProductSizes& sizes, const Gpu& gpu) {
  std::vector<WarpTiling> candidates;
  for (const int64_t row_fragments : {1, 2, 4}) {
    for (const int64_t column_fragments : {1, 2, 3, 4, 6, 8}) {
      for (int64_t row_warps = 1; row_warps <= kWarps; row_warps *= 2) {
        for (int64_t column_warps = 1; row_warps * column_warps <= kWarps; column_warps *= 2) {
          WarpTiling tiling{row_fragments, column_fragments, row_warps, column_warps,
                            kWarps / row_warps / column_warps};
          tiling.unroll = unroll_of(sizes, tiling);
          const int64_t partial_bytes = 4 * tiling.splits * tiling.rows() * tiling.pitch();
          if (partial_bytes <= kMaxSharedBytes) candidates.push_back(tiling);
        }
      }
    }
  }
  return std::ranges::min(candidates, {}, [&](const WarpTiling& tiling) { return cost_of(sizes, tiling, gpu); });
}

}  // namespace camber::codegen
