#include <algorithm>
#include <cmath>

#include "compiler/backends/cuda/pipelined.h"
#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

static double knob(const char* name, double usual) { const char* v = getenv(name); return v ? atof(v) : usual; }

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kMostStages = 8;

double terms_of(const Node& node) {
  if (!is_contraction(node)) return 0;
  return static_cast<double>(node.shape.count().typical()) * static_cast<double>(typical_sizes_of(node).depth);
}

// The contractions of a launch share the chip by their work.
int64_t cores_for(const Site& site) {
  double all = 0;
  for (const FusionGroup& group : site.launch.groups) all += terms_of(site.graph[group.nodes.front().id]);
  const double share = std::min(terms_of(site.node) / std::max(all, 1.0), 1.0);
  return std::max<int64_t>(std::llround(share * static_cast<double>(site.launch.cores)), 1);
}

class Pipelines {
 public:
  Pipelines(const Site& site, Precision precision)
      : site_(site),
        precision_(precision),
        sizes_(typical_sizes_of(site.node)),
        types_(staged_types(site, precision)),
        cores_(cores_for(site)) {
    const Expr read = principal_load(site.graph, site.node.operands[0].value);
    left_type_ = read ? storage_type(site.graph[read->source]) : DType::F32;
  }

  std::vector<Tiling> tilings() const {
    const int64_t warps = site_.launch.threads / site_.target.lanes;
    const bool has_clusters = site_.target.has(kClusters) && !has_run_time_sizes(site_.node);
    std::vector<Tiling> found;
    for (const Shape& tile : warp_tiles()) {
      for (int64_t down = 1; down <= warps; down *= 2) {
        for (int64_t cluster = 1; cluster <= (has_clusters ? knob("CL", 8) : 1); cluster *= 2) {
          Tiling tiling{.tile = tile, .grid = {down, warps / down}, .cluster = cluster};
          const BlockTile block(tiling);
          const int64_t room = site_.target.staged_bytes / stage_bytes(block);
          tiling.unroll = std::min({room, kMostStages, trips_of(tiling) + 1});
          if (block.rows % 32 == 0 && block.columns % 32 == 0 && tiling.unroll >= 2 &&
              4 * block.partial_sums() <= site_.target.staged_bytes)
            found.push_back(tiling);
        }
      }
    }
    return cheapest(found, [&](const Tiling& tiling) { return cycles(tiling); });
  }

  // Of one multiprocessor, which holds two blocks at a time.
  double cycles(const Tiling& tiling) const {
    const int64_t kBytesPerCycle = knob("BW", 40);  // from the last-level cache
    constexpr int64_t kLatency = 700;
    const int64_t kClusterCycles = knob("CC", 900);
    const int64_t kTurnCycles = knob("TC", 150);
    const BlockTile tile(tiling);
    const int64_t trips = trips_of(tiling);
    const int64_t blocks = divide_up(tile.blocks(sizes_), cores_);
    const auto fetched = static_cast<int64_t>(size_of(left_type_) * tile.rows + size_of(types_[1]) * tile.columns);
    const int64_t busy = std::max(kSliceDepth * fetched / kBytesPerCycle, multiplying(tiling));
    // An operand that must be converted passes through registers, and so is only one slice ahead.
    const int64_t ahead = left_type_ == types_[0] ? tiling.unroll - 1 : 1;
    const int64_t alone = std::max(multiplying(tiling) + kTurnCycles, kLatency / ahead);
    const int64_t finishing = divide_up(tile.own_rows() * tile.columns, site_.launch.threads) * (50 + 10 * tile.cluster);
    const int64_t waits = kLatency + (tile.cluster > 1 ? kClusterCycles : 0);
    const auto in_turn = [](int64_t count, int64_t each) { return static_cast<double>(count) * static_cast<double>(each); };
    return std::max(in_turn(blocks, trips * busy), in_turn(divide_up(blocks, 2), trips * alone)) +
           in_turn(divide_up(blocks, 2), finishing + waits);
  }

 private:
  std::vector<Shape> warp_tiles() const {
    if (precision_ == Precision::Exact) return {{16, 8}, {16, 16}, {32, 16}, {32, 24}, {32, 32}};
    return {{16, 16}, {16, 32}, {16, 64}, {16, 96}, {16, 128}, {32, 16}, {32, 32}, {32, 48}, {32, 64}};
  }

  int64_t trips_of(const Tiling& tiling) const { return divide_up(sizes_.depth, kSliceDepth * tiling.cluster); }

  int64_t stage_bytes(const BlockTile& tile) const {
    return kSliceDepth * static_cast<int64_t>(size_of(types_[0]) * tile.rows + size_of(types_[1]) * tile.columns);
  }

  // The cycles of a slice: in the tensor cores, or in reading shared memory if that takes longer.
  int64_t multiplying(const Tiling& tiling) const {
    constexpr int64_t kSharedBytesPerCycle = 128;
    const BlockTile tile(tiling);
    const int64_t terms = tile.rows * tile.columns * kSliceDepth;
    const int64_t warps = site_.launch.threads / site_.target.lanes;
    const int64_t left = kSliceDepth * tiling.tile[0] * static_cast<int64_t>(size_of(types_[0]));
    const int64_t right = kSliceDepth * tiling.tile[1] * static_cast<int64_t>(size_of(types_[1]));
    if (uses_warpgroups(site_, tiling, precision_))
      return std::max(terms / 4096, warps * (left + right / kWarpsInGroup) / kSharedBytesPerCycle);
    const int64_t reading = warps * (left + right) / kSharedBytesPerCycle;
    if (precision_ == Precision::Fast) return std::max(terms / 2048, reading);
    return terms * (types_[1] == DType::F16 ? 2 : 3) / 1024 + reading;
  }

  const Site& site_;
  Precision precision_;
  MatMulOf<int64_t> sizes_;
  std::array<DType, 2> types_;
  int64_t cores_;
  DType left_type_;  // in global memory
};

}  // namespace

std::array<DType, 2> staged_types(const Site& site, Precision precision) {
  if (precision == Precision::Fast) return {DType::F16, DType::F16};
  const Expr& right = site.node.operands[1].value;
  const bool is_float16 = right->op == Op::Load && storage_type(site.graph[right->source]) == DType::F16;
  return {DType::F32, is_float16 ? DType::F16 : DType::F32};
}

bool uses_warpgroups(const Site& site, const Tiling& tiling, Precision precision) {
  return precision == Precision::Fast && site.target.has(kWarpgroupMma) && tiling.tile[0] == kFragmentRows &&
         tiling.grid[0].bound() % kWarpsInGroup == 0;
}

std::vector<Tiling> float16_pipelines(const Site& site) { return Pipelines(site, Precision::Fast).tilings(); }

double pipelined_cycles(const Site& site) {
  const Pipelines pipelines(site, Precision::Fast);
  return knob("PF", 1) * pipelines.cycles(pipelines.tilings().front());
}

// Each run of 32 terms is added to a plain float32 sum.
bool suits_tf32(const Graph& /*graph*/, const Node& node) {
  const auto sizes = typical_sizes_of(node);
  return node.arithmetic == kFloat32Arithmetic && node.operands[0].value->dtype == DType::F32 && !has_few_rows(node) &&
         sizes.columns >= 8 && sizes.depth >= 16 && sizes_of(node).depth.bound() <= 4 * kMaxPlainSum;
}

double tf32_cost(const Site& site) {
  const auto sizes = typical_sizes_of(site.node);
  const bool fills_tiles = sizes.rows >= 32 && sizes.columns >= 32 && sizes.depth >= 48;
  return fills_tiles && terms_of(site.node) >= knob("TT", 1 << 24) ? 0.3 : 2;
}

std::vector<Tiling> tf32_pipelines(const Site& site) { return Pipelines(site, Precision::Exact).tilings(); }

}  // namespace camber::codegen::gpu
