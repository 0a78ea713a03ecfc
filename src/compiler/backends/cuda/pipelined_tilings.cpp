#include <algorithm>
#include <cmath>

#include "compiler/backends/cuda/pipelined.h"
#include "compiler/backends/gpu/attention.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kMostStages = 4;
constexpr int64_t kMostUnrolledTrips = 80;
constexpr int64_t kMostParts = 16;
constexpr int64_t kMostComputedRows = 128;  // whose slice the registers can hold on its way

// The type that the left operand is stored in, if runs of its terms can be copied from there as they are.
std::optional<DType> copied_type(const Site& site) {
  const auto& [domain, value] = site.node.operands[0];
  const std::optional<Access> any = as_access(value);
  if (!any) return std::nullopt;
  const DType type = storage_type(site.graph[any->source]);
  const auto lanes = kVectorBytes / static_cast<int64_t>(size_of(type));
  return is_float(type) && has_adjacent_runs(any->offset, domain, lanes) ? std::optional(type) : std::nullopt;
}

// The figures in cycles were fitted to launches on an H100.
class Pipelines {
 public:
  Pipelines(const Site& site, Precision precision, int64_t parts = 1)
      : site_(site),
        precision_(precision),
        sizes_(typical_sizes_of(site.node)),
        types_(staged_types(site, precision)),
        cores_(own_cores(site)),
        is_copied_(copied_type(site).has_value()) {
    sizes_.batch *= parts;
    sizes_.depth /= parts;
  }

  std::vector<Tiling> tilings() const {
    const int64_t warps = site_.launch.threads / site_.target.lanes;
    std::vector<Tiling> found;
    for (const Shape& tile : warp_tiles()) {
      for (int64_t down = 1; down <= warps; down *= 2) {
        Tiling tiling{.tile = tile, .grid = {down, warps / down}};
        const BlockTile block(tiling);
        tiling.stages = std::min({site_.target.staged_bytes / stage_bytes(block), kMostStages, trips() + 1});
        tiling.unroll = unroll(tiling);
        if (!is_copied_ && block.rows > kMostComputedRows) continue;
        if (block.rows % kRowsCopiedTogether == 0 && block.columns % kRowsCopiedTogether == 0 && tiling.stages >= 2)
          found.push_back(tiling);
      }
    }
    return cheapest(found, [&](const Tiling& tiling) { return cycles(tiling); });
  }

  double least_cycles() const { return cycles(tilings().front()); }

 private:
  // Of one multiprocessor. Blocks that share it hide a little of each other's waits.
  double cycles(const Tiling& tiling) const {
    constexpr double kBytesPerCycle = 87;  // from the last-level cache
    constexpr double kLatency = 700;       // of a load from that cache; one from memory takes twice as long
    constexpr double kStart = 1500;
    constexpr double kTurn = 100;
    constexpr double kCyclesForResult = 48;  // of each thread
    constexpr double kLaterBlock = 0.8;
    const BlockTile tile(tiling);
    const auto blocks = static_cast<double>(divide_up(tile.blocks(sizes_), cores_));
    const auto bytes = static_cast<double>(slice_bytes(types_[0], std::min(tile.rows, sizes_.rows)) +
                                           slice_bytes(types_[1], std::min(tile.columns, sizes_.columns)));
    const auto ahead = static_cast<double>(std::max<int64_t>(tiling.stages - 1, trips() == 1 ? 2 : 1));
    const double work = kTurn + bytes / kBytesPerCycle + static_cast<double>(multiplying(tiling));
    const double trip = is_copied_ ? std::max(work, 2 * kLatency / ahead) : work + kLatency;
    // In a stream of blocks, two of the largest leave no registers for a third to hide their epilogues.
    const int64_t results = element_count(tiling.tile) / site_.target.lanes;
    const double finishing = static_cast<double>(results) * kCyclesForResult * (results > 48 && blocks > 2 ? 2 : 1);
    const double block = kStart + static_cast<double>(trips()) * trip + finishing;
    return block * (1 + kLaterBlock * (blocks - 1));
  }

  std::vector<Shape> warp_tiles() const {
    // With one slice there is no pipeline, so only more blocks at a time can hide the waits.
    if (precision_ == Precision::Exact && trips() == 1) return {{16, 8}, {16, 16}, {32, 16}};
    if (precision_ == Precision::Exact) return {{16, 8}, {16, 16}, {32, 16}, {32, 24}, {32, 32}};
    return {{16, 16}, {16, 32}, {16, 48}, {16, 64}, {16, 96}, {16, 128}, {32, 16}, {32, 32}, {32, 48}, {32, 64}};
  }

  int64_t trips() const { return divide_up(sizes_.depth, kSliceDepth); }

  // A trip of wgmma is so short that working out its addresses is a tenth of it. Unrolled, they are constants.
  int64_t unroll(const Tiling& tiling) const {
    if (!is_copied_ || !uses_warpgroups(site_, tiling, precision_) || has_run_time_sizes(site_.node)) return 1;
    return trips() <= kMostUnrolledTrips ? trips() : tiling.stages;
  }

  int64_t stage_bytes(const BlockTile& tile) const {
    return slice_bytes(types_[0], tile.rows) + slice_bytes(types_[1], tile.columns);
  }

  // The cycles of a slice: in the tensor cores, or in reading shared memory if that takes longer.
  int64_t multiplying(const Tiling& tiling) const {
    constexpr int64_t kSharedBytesPerCycle = 128;
    const BlockTile tile(tiling);
    const int64_t terms = tile.rows * tile.columns * kSliceDepth;
    const int64_t warps = site_.launch.threads / site_.target.lanes;
    const int64_t left = slice_bytes(types_[0], tiling.tile[0]);
    const int64_t right = slice_bytes(types_[1], tiling.tile[1]);
    if (uses_warpgroups(site_, tiling, precision_))
      return std::max(terms / 2048, warps * (left + right / kWarpsInGroup) / kSharedBytesPerCycle);
    const int64_t reading = warps * (left + right) / kSharedBytesPerCycle;
    if (precision_ == Precision::Fast) return std::max(terms / 1200, reading);
    return terms * (types_[1] == DType::F16 ? 2 : 3) / 600 + reading;
  }

  const Site& site_;
  Precision precision_;
  MatMulOf<int64_t> sizes_;
  std::array<DType, 2> types_;
  int64_t cores_;
  bool is_copied_;
};

// The parts are stored, and another launch adds them up.
int64_t depth_parts(const Site& site, Precision precision, double whole_cycles) {
  constexpr double kLaunchCycles = 1500;
  constexpr double kSumsPerCycle = 4;  // of one multiprocessor
  const MatMulOf<int64_t> sizes = typical_sizes_of(site.node);
  const double sums = static_cast<double>(site.node.shape.count().typical()) / static_cast<double>(own_cores(site));
  std::pair<double, int64_t> best = {whole_cycles, 1};
  for (int64_t parts = 2; parts <= kMostParts && !has_run_time_sizes(site.node); ++parts) {
    if (sizes.depth % (parts * kSliceDepth) != 0) continue;
    const double adding = kLaunchCycles + static_cast<double>(parts) * sums / kSumsPerCycle;
    if (adding < best.first) best = std::min(best, {adding + Pipelines(site, precision, parts).least_cycles(), parts});
  }
  return best.second;
}

}  // namespace

std::array<DType, 2> staged_types(const Site& site, Precision precision) {
  if (precision == Precision::Fast) return {copied_type(site) == DType::F32 ? DType::F32 : DType::F16, DType::F16};
  const Expr& right = site.node.operands[1].value;
  const bool is_float16 = right->op == Op::Load && storage_type(site.graph[right->source]) == DType::F16;
  return {DType::F32, is_float16 ? DType::F16 : DType::F32};
}

bool uses_warpgroups(const Site& site, const Tiling& tiling, Precision precision) {
  return precision == Precision::Fast && site.target.has(kWarpgroupMma) && tiling.tile[0] == kFragmentRows &&
         tiling.grid[0].bound() % kWarpsInGroup == 0;
}

std::vector<Tiling> float16_pipelines(const Site& site) { return Pipelines(site, Precision::Fast).tilings(); }

// It stays dearer than attention, which spares two other nodes.
double float16_pipeline_cost(const Site& site) {
  return kMmaCost * std::clamp(Pipelines(site, Precision::Fast).least_cycles() / mma_cycles(site), 0.5, 2.0);
}

int64_t float16_depth_parts(const Site& site) {
  const double whole = std::min(Pipelines(site, Precision::Fast).least_cycles(), mma_cycles(site));
  return depth_parts(site, Precision::Fast, whole);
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
  return fills_tiles && site.form().terms() >= 1 << 24 ? 0.3 : 2;
}

std::vector<Tiling> tf32_pipelines(const Site& site) { return Pipelines(site, Precision::Exact).tilings(); }

int64_t tf32_depth_parts(const Site& site) {
  if (tf32_cost(site) > 1) return 1;
  return depth_parts(site, Precision::Exact, Pipelines(site, Precision::Exact).least_cycles());
}

// Few keys are quicker straight from memory.
double pipelined_attention_cost(const Site& site) {
  if (attention_pipelines(site).empty()) return kNever;
  return sizes_of(site.node).depth >= 2 * kKeysInPanel ? 0.04 : 0.06;
}

// Two warpgroups take different queries, or different keys of the same ones.
std::vector<Tiling> attention_pipelines(const Site& site) {
  const MatMulSizes sizes = sizes_of(site.node);
  const int64_t depth = sizes_of(site.graph[absorbed_by_attention(site.graph, site.node)[0]]).depth;
  const int64_t columns = round_up(divide_up(sizes.columns, divide_up(sizes.columns, kSliceDepth)), 16);
  const int64_t warps = site.launch.threads / site.target.lanes;
  const auto trips_of = [&](int64_t splits) -> int64_t { return divide_up(sizes.depth, splits * kKeysInPanel); };
  std::vector<Tiling> found;
  for (int64_t splits = 1; splits <= warps / kWarpsInGroup; splits *= 2) {
    const int64_t stage = (divide_up(depth, kSliceDepth) + 1) * slice_bytes(DType::F16, splits * kKeysInPanel);
    const int64_t queries = divide_up(depth, kSliceDepth) * slice_bytes(DType::F16, warps / splits * kFragmentRows);
    const int64_t stages = std::min({(site.target.staged_bytes - queries) / stage, int64_t{4}, trips_of(splits) + 1});
    if (stages >= 2)
      found.push_back(
          {.tile = {kFragmentRows, columns}, .grid = {warps / splits, 1}, .splits = splits, .stages = stages});
  }
  return cheapest(found, [&](const Tiling& tiling) {
    const int64_t waves = divide_up(BlockTile(tiling).blocks(sizes), site.launch.cores);
    return static_cast<double>(waves * (trips_of(tiling.splits) + tiling.splits));
  });
}

}  // namespace camber::codegen::gpu
