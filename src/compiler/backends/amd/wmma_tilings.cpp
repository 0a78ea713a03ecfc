#include <algorithm>

#include "compiler/backends/amd/wmma.h"

namespace camber::codegen::amd {
namespace {

int64_t shared_bytes_of(const Tiling& tiling) {
  return std::max(Slices(tiling).bytes(), 4 * gpu::BlockTile(tiling).partial_sums());
}

// In cycles of one compute unit, from AMD's published rates. None has been measured.
double cycles_of(const Site& site, const Tiling& tiling) {
  constexpr int64_t kTermsPerCycle = 256;      // on RDNA 3, and half of RDNA 4's
  constexpr int64_t kCacheBytesPerCycle = 16;  // a share of the second-level cache's
  constexpr int64_t kSharedBytesPerCycle = 64;
  constexpr int64_t kLatency = 600;
  const ir::MatMulOf<int64_t> sizes = typical_sizes_of(site.node);
  const gpu::BlockTile tile(tiling);
  const Slices slices(tiling);
  const int64_t fetched = 2 * slices.lines * slices.depth;
  const int64_t read = 2 * element_count(tiling.grid) * (tiling.tile[0] + tiling.tile[1]) * slices.depth;
  const int64_t trip = std::max({tile.rows * tile.columns * slices.depth / kTermsPerCycle,
                                 fetched / kCacheBytesPerCycle, (fetched + read) / kSharedBytesPerCycle});
  const int64_t trips = divide_up(sizes.depth, slices.depth);
  const int64_t finishing = tile.rows * tile.columns * (4 + tile.splits) / 8;
  // Two blocks at a time hide each other's waits.
  const int64_t blocks = divide_up(tile.blocks(sizes), site.launch.cores);
  const int64_t together = 2 * shared_bytes_of(tiling) <= site.target.shared_bytes ? 2 : 1;
  return static_cast<double>(blocks) * static_cast<double>(trips * trip + finishing) +
         static_cast<double>(divide_up(blocks, together)) * static_cast<double>((trips + 1) * kLatency);
}

}  // namespace

std::vector<Tiling> wmma_tilings(const Site& site) {
  constexpr int64_t kMostRunsInFlight = 6;  // for each thread, which holds them in registers
  constexpr size_t kOffered = 8;
  const int64_t waves = site.launch.threads / site.target.lanes;
  std::vector<Tiling> tilings;
  for (const Shape& tile : {Shape{32, 32}, Shape{32, 16}, Shape{16, 32}, Shape{16, 16}}) {
    for (int64_t down = 1; down <= waves; down *= 2) {
      for (int64_t across = 1; down * across <= waves; across *= 2) {
        for (const int64_t unroll : {1, 2, 4}) {
          const Tiling tiling{.tile = tile, .grid = {down, across}, .splits = waves / down / across, .unroll = unroll};
          const Slices slices(tiling);
          if (shared_bytes_of(tiling) <= site.target.shared_bytes &&
              slices.lines * slices.depth <= kMostRunsInFlight * kRun * site.launch.threads) {
            tilings.push_back(tiling);
          }
        }
      }
    }
  }
  std::ranges::sort(tilings, {}, [&](const Tiling& tiling) {
    return std::tuple(cycles_of(site, tiling), tiling.splits, tiling.unroll, tiling.tile, gpu::BlockTile(tiling).rows);
  });
  tilings.resize(std::min(tilings.size(), kOffered));
  return tilings;
}

}  // namespace camber::codegen::amd
