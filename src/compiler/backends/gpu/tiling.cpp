#include "compiler/backends/gpu/tiling.h"

#include <algorithm>
#include <bit>

#include "compiler/backends/gpu/images.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxWindow = 64;  // terms of a sliding window that are unrolled whole

int64_t largest_divisor(int64_t extent, int64_t most) {
  int64_t divisor = std::clamp<int64_t>(most, 1, extent);
  while (extent % divisor != 0) --divisor;
  return divisor;
}

class Chooser {
 public:
  Chooser(const Graph& graph, const Contraction& contraction, const Storage& stored, const Gpu& gpu)
      : graph_(graph),
        gpu_(gpu),
        stored_(stored),
        contraction_(contraction),
        shape_(contraction.shape),
        depth_(contraction.depth),
        column_axis_(static_cast<int>(shape_.size()) - 1),
        threads_(gpu.threads * (contraction.bands > 0 ? 1 : gpu.blocks)),
        tiling_{.tile = Shape(shape_.size(), 1), .chunk = Shape(depth_.size(), 1)} {}

  Tiling choose() {
    const std::vector<Expr>& factors = contraction_.factors;
    if (factors.empty()) return map();
    if (factors.size() == 2 && factors[0]->uses(column_axis_) && element_count(depth_) <= kMaxWindow) return window();
    if (runs_along_depth(factors.back())) return along_depth();
    return factors.size() == 2 ? product() : across_depth();
  }

 private:
  // How many results each thread can have with the chip still full.
  int64_t share() const { return std::max<int64_t>(divide_up(element_count(shape_), threads_), 1); }

  // An image is written in whole texels.
  int64_t set_columns(int64_t most) {
    return tiling_.tile.back() = power_dividing(shape_.back(), stored_.image ? std::max(most, kTexelLanes) : most);
  }

  Tiling map() {
    tiling_.family = "map";
    const auto widest = kVectorBytes / static_cast<int64_t>(size_of(stored_.type));
    set_columns(std::min(widest, share()));
    return tiling_;
  }

  // Depthwise convolution. Neighbouring pixels share most of their loads, and neighbouring channels a vector.
  Tiling window() {
    tiling_.family = "window";
    const bool is_wide = element_count(depth_) > 16;
    const int64_t most = std::min<int64_t>(share(), 16);
    const int64_t channels = set_columns(gpu_.is_mobile ? kTexelLanes
                                         : is_wide      ? std::min<int64_t>(most / 4, 2)
                                                        : std::min<int64_t>(most, 4));
    // A row of the window at a time, if the whole would not fit in registers.
    tiling_.chunk = depth_;
    if (depth_.size() > 1 && element_count(depth_) * channels > (gpu_.is_mobile ? 16 : 100)) tiling_.chunk[0] = 1;
    if (column_axis_ > 0) {
      tiling_.tile[column_axis_ - 1] = largest_divisor(shape_[column_axis_ - 1], std::min<int64_t>(most / channels, 8));
      tiling_.strip = power_dividing(shape_.back() / channels, kWarpThreads);
      if (tiling_.strip * channels < 16) tiling_.strip = 0;
    }
    return tiling_;
  }

  // Matrix-vector products, and reductions of rows: neighbouring threads read neighbouring vectors of one row.
  Tiling along_depth() {
    tiling_.family = contraction_.factors.size() == 2 ? "dot" : "reduce";
    const Expr widest = principal_load(graph_, contraction_.factors.back());
    const auto lanes = kVectorBytes / static_cast<int64_t>(size_of(storage_type(graph_[widest->source])));
    tiling_.chunk.back() = power_dividing(depth_.back(), std::min<int64_t>(lanes, 8));
    tiling_.splits_are_neighbours = true;
    const int64_t columns = set_columns(1);
    // Whole sectors are worth more threads than the chip holds.
    if (contraction_.bands == 0 && !gpu_.is_mobile)
      tiling_.splits = std::min<int64_t>(std::bit_floor<uint64_t>(chunks()), 4);
    split_depth(2, gpu_.threads, 2);
    return unrolled(tiling_.chunk.back() * (columns + std::ssize(contraction_.factors) - 1));
  }

  // Reductions down columns, such as pooling.
  Tiling across_depth() {
    tiling_.family = "reduce";
    set_columns(std::min<int64_t>(share(), 4));
    split_depth(4, tiles() >= 8 && chunks() <= 1024 ? kWarpThreads : gpu_.threads, 1);
    return unrolled(tiling_.tile.back());
  }

  // Float32 products and dense convolutions, with each loaded value used for a row or column of a register tile.
  Tiling product() {
    tiling_.family = "product";
    tiling_.chunk.back() = power_dividing(depth_.back(), 4);
    const int64_t columns = set_columns(4);
    int64_t rows = 1;
    if (column_axis_ > 0 && !contraction_.factors[1]->uses(column_axis_ - 1)) {
      // Splitting the depth can give each thread as few as 16 terms of each result.
      const int64_t most = std::clamp<int64_t>(
          (gpu_.is_mobile ? share() : contraction_.terms() / (threads_ * 16)) / columns, 1, share() >= 32 ? 8 : 4);
      const int64_t extent = shape_[column_axis_ - 1];
      rows = tiling_.tile[column_axis_ - 1] = divide_up(extent, divide_up(extent, most));
      tiling_.strip = power_dividing(shape_.back() / columns, 8);
      if (tiling_.strip < 4) tiling_.strip = 0;
    }
    if (rows * columns <= 16) split_depth(4, kWarpThreads, 2);
    return unrolled(tiling_.chunk.back() * (rows + columns));
  }

  bool runs_along_depth(const Expr& factor) const {
    const Expr read = principal_load(graph_, factor);
    if (!read) return false;
    const double along = pace(read->index, column_axis_ + static_cast<int>(depth_.size()));
    const double across = pace(read->index, column_axis_);
    return along > 0 && (across == 0 || along < across);
  }

  int64_t tiles() const { return element_count(count_pieces(shape_, tiling_.tile)); }
  int64_t chunks() const { return element_count(count_pieces(depth_, tiling_.chunk)); }

  // Until each thread has only `few` chunks, or the chip is `fill` times full. A band must fit its one block.
  void split_depth(int64_t few, int64_t most, int64_t fill) {
    const int64_t room = contraction_.bands > 0 ? threads_ : fill * threads_;
    int64_t& splits = tiling_.splits;
    while (!gpu_.is_mobile && splits < most && chunks() > few * splits && 2 * splits * tiles() <= room) splits *= 2;
  }

  Tiling unrolled(int64_t values_per_chunk) {
    const int64_t values_in_flight = gpu_.is_mobile ? 48 : 64;
    const int64_t own = divide_up(chunks(), tiling_.splits);
    const int64_t most = std::clamp<int64_t>(values_in_flight / values_per_chunk, 1, 16);
    tiling_.unroll = divide_up(own, divide_up(own, most));
    return tiling_;
  }

  const Graph& graph_;
  const Gpu& gpu_;
  const Storage& stored_;
  const Contraction& contraction_;
  const Shape& shape_;
  const Shape& depth_;
  int column_axis_;
  int64_t threads_;  // that fill the chip
  Tiling tiling_;
};

}  // namespace

Shape count_pieces(const Shape& extents, const Shape& piece) {
  Shape counts;
  for (size_t axis = 0; axis < extents.size(); ++axis) counts.push_back(divide_up(extents[axis], piece[axis]));
  return counts;
}

Tiling choose_tiling(const Graph& graph, const Contraction& contraction, const Storage& stored, const Gpu& gpu) {
  return Chooser(graph, contraction, stored, gpu).choose();
}

}  // namespace camber::codegen
