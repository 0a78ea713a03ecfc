#include "compiler/backends/gpu/register_tilings.h"

#include <algorithm>
#include <bit>

#include "compiler/backends/gpu/grid.h"
#include "compiler/ir/access.h"
#include "compiler/schedule/images.h"

namespace camber::codegen::gpu {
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
  explicit Chooser(const Site& site)
      : site_(site),
        form_(site.form()),
        shape_(form_.shape.typical()),
        depth_(form_.depth.typical()),
        column_axis_(static_cast<int>(shape_.size()) - 1),
        threads_(site.launch.threads * (form_.bands > 0 ? 1 : site.launch.cores)),
        reads_texels_(site.target.has(kImages)),
        can_split_(site.target.shared_bytes > 0),
        tiling_{.tile = Shape(shape_.size(), 1), .chunk = Shape(depth_.size(), 1)} {}

  Tiling map() {
    const auto widest = kVectorBytes / static_cast<int64_t>(size_of(site_.node.dtype));
    set_columns(std::min(widest, share()));
    return tiling_;
  }

  Tiling window() {
    const bool is_wide = element_count(depth_) > 16;
    const int64_t most = std::min<int64_t>(share(), 16);
    const int64_t channels = set_columns(reads_texels_ ? kTexelLanes
                                         : is_wide     ? std::min<int64_t>(most / 4, 2)
                                                       : std::min<int64_t>(most, 4));
    // A row of the window at a time, if the whole would not fit in registers.
    tiling_.chunk = depth_;
    if (depth_.size() > 1 && element_count(depth_) * channels > (reads_texels_ ? 16 : 100)) tiling_.chunk[0] = 1;
    if (column_axis_ > 0) {
      tiling_.tile[column_axis_ - 1] = largest_divisor(shape_[column_axis_ - 1], std::min<int64_t>(most / channels, 8));
      tiling_.strip = power_dividing(form_.shape.back() / channels, site_.target.lanes);
      if (tiling_.strip * channels < 16) tiling_.strip = 0;
    }
    return tiling_;
  }

  Tiling along_depth() {
    const Expr widest = principal_load(site_.graph, form_.factors.back());
    const auto lanes = kVectorBytes / static_cast<int64_t>(size_of(storage_type(site_.graph[widest->source])));
    tiling_.chunk.back() = power_dividing(form_.depth.back(), std::min<int64_t>(lanes, 8));
    tiling_.splits_are_adjacent = true;
    const int64_t columns = set_columns(1);
    // Whole sectors are worth more threads than the chip holds.
    if (form_.bands == 0 && can_split_) tiling_.splits = std::min<int64_t>(std::bit_floor<uint64_t>(chunks()), 4);
    split_depth(2, site_.launch.threads, 2);
    return unrolled(tiling_.chunk.back() * (columns + std::ssize(form_.factors) - 1));
  }

  Tiling across_depth() {
    set_columns(std::min<int64_t>(share(), 4));
    split_depth(4, tiles() >= 8 && chunks() <= 1024 ? site_.target.lanes : site_.launch.threads, 1);
    return unrolled(tiling_.tile.back());
  }

  Tiling matmul() {
    tiling_.chunk.back() = power_dividing(form_.depth.back(), 4);
    const int64_t columns = set_columns(4);
    int64_t rows = 1;
    if (column_axis_ > 0 && !form_.factors[1]->uses(column_axis_ - 1)) {
      // Splitting the depth can give each thread as few as 16 terms of each result.
      const int64_t most = std::clamp<int64_t>((can_split_ ? form_.terms() / (threads_ * 16) : share()) / columns, 1,
                                               share() >= 32 ? 8 : 4);
      const int64_t extent = shape_[column_axis_ - 1];
      rows = tiling_.tile[column_axis_ - 1] = divide_up(extent, divide_up(extent, most));
      tiling_.strip = power_dividing(form_.shape.back() / columns, 8);
      if (tiling_.strip < 4) tiling_.strip = 0;
    }
    if (rows * columns <= 16) split_depth(4, site_.target.lanes, 2);
    return unrolled(tiling_.chunk.back() * (rows + columns));
  }

 private:
  // How many results each thread can have with the chip still full.
  int64_t share() const { return std::max<int64_t>(divide_up(element_count(shape_), threads_), 1); }

  // An image is written in whole texels.
  int64_t set_columns(int64_t most) {
    const bool is_image = site_.schedule.images.contains(site_.scheduled.id);
    return tiling_.tile.back() = power_dividing(form_.shape.back(), is_image ? std::max(most, kTexelLanes) : most);
  }

  int64_t tiles() const { return element_count(count_pieces(shape_, tiling_.tile)); }
  int64_t chunks() const { return element_count(count_pieces(depth_, tiling_.chunk)); }

  // Until each thread has only `few` chunks, or the chip is `fill` times full. A band must fit its one block.
  void split_depth(int64_t few, int64_t most, int64_t fill) {
    const int64_t room = form_.bands > 0 ? threads_ : fill * threads_;
    int64_t& splits = tiling_.splits;
    while (can_split_ && splits < most && chunks() > few * splits && 2 * splits * tiles() <= room) splits *= 2;
  }

  Tiling unrolled(int64_t values_per_chunk) {
    const int64_t own = divide_up(chunks(), tiling_.splits);
    const int64_t most = std::clamp<int64_t>(site_.target.registers / values_per_chunk, 1, 16);
    tiling_.unroll = divide_up(own, divide_up(own, most));
    return tiling_;
  }

  const Site& site_;
  const LoopForm& form_;
  Shape shape_;
  Shape depth_;
  int column_axis_;
  int64_t threads_;  // that fill the chip
  bool reads_texels_;
  bool can_split_;
  Tiling tiling_;
};

}  // namespace

double window_cost(const Site& site) {
  const LoopForm& form = site.form();
  const bool slides = form.factors[0]->uses(static_cast<int>(form.shape.size()) - 1);
  return slides && form.depth.is_constant() && element_count(form.depth) <= kMaxWindow ? 0.7 : kNever;
}

double along_depth_cost(const Site& site) {
  const LoopForm& form = site.form();
  const Expr read = principal_load(site.graph, form.factors.back());
  if (!read) return kNever;
  const int column_axis = static_cast<int>(form.shape.size()) - 1;
  const double along = pace(read->index, column_axis + static_cast<int>(form.depth.size()));
  const double across = pace(read->index, column_axis);
  return along > 0 && (across == 0 || along < across) ? 0.8 : kNever;
}

std::vector<Tiling> map_tilings(const Site& site) { return {Chooser(site).map()}; }
std::vector<Tiling> window_tilings(const Site& site) { return {Chooser(site).window()}; }
std::vector<Tiling> along_depth_tilings(const Site& site) { return {Chooser(site).along_depth()}; }
std::vector<Tiling> across_depth_tilings(const Site& site) { return {Chooser(site).across_depth()}; }
std::vector<Tiling> matmul_tilings(const Site& site) { return {Chooser(site).matmul()}; }

}  // namespace camber::codegen::gpu
