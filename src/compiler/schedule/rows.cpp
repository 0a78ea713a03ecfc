#include "compiler/schedule/rows.h"

#include <algorithm>

#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

bool is_vectorised_along(const Node& node, int axis) {
  if (node.is<Map>()) return dense_offset(node.shape).stride(axis) == 1;
  return std::ranges::any_of(loads_of(node.operands[0].value), [&](const Expr& read) {
    return read->axes >> node.shape.size() != 0 && read->index.stride(axis) == 1;
  });
}

}  // namespace

RowLayout::RowLayout(const Node& node, const Target& target) {
  constexpr int64_t kTallestTile = 16;
  if (is_contraction(node)) {
    axes = node.is<Convolution>() ? 2 : static_cast<int>(node.shape.size()) - 1;
  } else {
    // Long rows keep the loops simple, so long as several fit in the cache.
    const int64_t values = has_two_values(node) ? 2 : 1;
    const auto whole =
        static_cast<int64_t>(byte_size(DType::F32, node.is<Map>() ? node.shape : node.operands[0].domain)) / values;
    for (int64_t bytes = whole; axes <= std::ssize(node.shape) - values; bytes /= node.shape[axes++]) {
      if (bytes < whole && (bytes <= target.cache_bytes / 4 || is_vectorised_along(node, axes))) break;
    }
  }
  count = element_count({node.shape.begin(), node.shape.begin() + axes});
  size = element_count(node.shape) / count;
  slab = is_contraction(node) ? int64_t{node.shape[axes - 1]} : count;
  if (node.is<MatMul>()) fewest = std::min(kTallestTile, slab);
}

int64_t RowLayout::cut_below(int64_t row) const {
  const int64_t within = std::min(row % slab, slab - fewest);
  return row - row % slab + (within < fewest ? 0 : within);
}

int64_t RowLayout::cut_above(int64_t row) const { return count - cut_below(count - row); }

BandSizes BandSizes::dividing(int64_t rows, int64_t bands) {
  return {rows / bands, (rows + bands / 2) / bands, divide_up(rows, bands)};
}

BandSizes band_sizes(const Site& site, int64_t rows, int64_t bands) {
  if (site.group.bands == 0) return BandSizes::dividing(rows, bands);
  const int64_t slab = RowLayout(site.node, site.target).slab;
  std::vector<int64_t> counts;
  for (const std::vector<Round>* rounds : {&site.group.rounds, &site.group.openings}) {
    for (const Round& round : *rounds) {
      const Rows& band = round[&site.scheduled - site.group.nodes.data()];
      for (int64_t row = band.first; row < band.end; row += counts.back())
        counts.push_back(std::min(band.end - row, slab - row % slab));
    }
  }
  ensure(!counts.empty(), "every node of a fusion group computes something");
  std::ranges::sort(counts);
  return {counts.front(), counts[(counts.size() - 1) / 2], counts.back()};
}

}  // namespace camber::codegen
