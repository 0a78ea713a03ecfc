#include "compiler/backends/gpu/attention.h"

#include <algorithm>
#include <bit>

#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/float16.h"
#include "compiler/ir/attention.h"

namespace camber::codegen::gpu {

using namespace ir;

namespace {

// Lanes that share queries split each one's depth, so a key that one of them loads serves all of the queries.
int64_t shared_queries(const Site& site) {
  constexpr int64_t kMostQueries = 4;
  const int64_t narrowest =
      std::min(sizes_of(site.graph[site.scheduled.absorbed[0]]).depth, sizes_of(site.node).columns);
  int64_t queries = kMostQueries;
  while (queries > 1 &&
         (queries * 2 * kSide > narrowest || 4 * passed_floats(site, queries) > site.target.shared_bytes))
    queries /= 2;
  return queries;
}

}  // namespace

bool suits_attention(const Graph& graph, const Node& last) {
  return large_attention_ending_at(graph, last).has_value();
}

bool suits_mma_attention(const Graph& graph, const Node& last) {
  const std::optional<Attention> attention = large_attention_ending_at(graph, last);
  return attention && suits_float16(graph, graph[attention->scores]) && suits_float16(graph, last);
}

std::vector<NodeId> absorbed_by_attention(const Graph& graph, const Node& last) {
  const Attention attention = large_attention_ending_at(graph, last).value();
  return {attention.scores, attention.statistics};
}

int64_t carried_floats(const Site& site, const Tiling& tiling) {
  const int64_t rows = tiling.tile[0];
  return rows == kFragmentRows ? element_count(tiling.tile) / site.target.lanes + 4 : tiling.tile[1] + 2 * rows;
}

int64_t passed_floats(const Site& site, int64_t queries) {
  return queries == 1 || site.target.has(kShuffles) ? 0 : site.launch.threads * (queries * kKeysForThread + 1);
}

std::vector<Tiling> attention_tilings(const Site& site) {
  constexpr int64_t kMostColumns = 64;
  constexpr int64_t kMergeCost = 1;  // in trips, for each halving of the splits
  const bool uses_mma = (site.scheduled.kernel->needs & kFloat16Mma) != 0;
  const MatMulSizes sizes = sizes_of(site.node);
  const int64_t rows = uses_mma ? kFragmentRows : shared_queries(site);
  const int64_t columns = round_up(divide_up(sizes.columns, divide_up(sizes.columns, kMostColumns)),
                                   uses_mma ? kFragmentColumns : rows * kSide);
  std::vector<Tiling> tilings;
  for (int64_t splits = 1; splits <= site.launch.threads / site.target.lanes; splits *= 2) {
    const int64_t threads = site.launch.threads / splits;
    const Tiling tiling{
        .tile = {rows, columns}, .grid = {threads / (uses_mma ? site.target.lanes : rows), 1}, .splits = splits};
    if (splits == 1 || 4 * threads * carried_floats(site, tiling) <= site.target.shared_bytes)
      tilings.push_back(tiling);
  }
  std::ranges::sort(tilings, {}, [&](const Tiling& tiling) {
    const int64_t trips = divide_up(sizes.depth, tiling.splits * (uses_mma ? kKeysForWarp : kKeysForThread));
    const int64_t waves = divide_up(BlockTile(tiling).blocks(sizes), site.launch.cores);
    return std::pair(waves * (trips + 1 + kMergeCost * std::countr_zero<uint64_t>(tiling.splits)), tiling.splits);
  });
  return tilings;
}

}  // namespace camber::codegen::gpu
