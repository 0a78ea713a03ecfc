#include "runtime/dependencies.h"

#include <algorithm>
#include <array>
#include <map>

namespace camber {
namespace {

// Who has used each byte of one buffer since it was last written.
class History {
 public:
  // Adds to `earlier` the launches that this use of `range` conflicts with.
  void record(uint32_t launch, const Range& range, std::vector<uint32_t>& earlier) {
    const auto first = cut_at(range.offset);
    const auto end = cut_at(range.offset + range.size);
    for (auto piece = first; piece != end; ++piece) {
      auto& [writer, readers] = piece->second;
      if (writer) earlier.push_back(*writer);
      if (range.written) {
        earlier.insert(earlier.end(), readers.begin(), readers.end());
      } else {
        readers.push_back(launch);
      }
    }
    if (!range.written) return;
    pieces_.erase(std::next(first), end);
    first->second = {.writer = launch};
  }

 private:
  struct Piece {
    std::optional<uint32_t> writer;
    std::vector<uint32_t> readers;
  };
  using Pieces = std::map<uint64_t, Piece>;  // by offset; each reaches to the next

  Pieces::iterator cut_at(uint64_t offset) {
    const auto holder = std::prev(pieces_.upper_bound(offset));
    return holder->first == offset ? holder : pieces_.emplace_hint(holder, offset, holder->second);
  }

  Pieces pieces_ = {{0, {}}};
};

// Keeps the launches in a few chains. A launch's ancestors are then a prefix of each chain, so that one number for each
// chain says whether a dependency is already implied.
class Chains {
 public:
  // Takes the next launch, and gives those of `earlier` that it must wait for directly.
  std::vector<uint32_t> add(std::vector<uint32_t> earlier) {
    Reach reach = {};
    std::vector<uint32_t> direct = reduce(earlier, reach);
    size_t chain = 0;
    while (chain < kMostBranches && reach[chain] != ends_[chain]) ++chain;
    if (chain == kMostBranches) {
      chain = std::ranges::min_element(ends_) - ends_.begin();
      earlier.push_back(ends_[chain] - 1);
      direct = reduce(earlier, reach);
    }
    reach[chain] = ends_[chain] = static_cast<uint32_t>(launches_.size()) + 1;
    launches_.push_back({chain, reach});
    return direct;
  }

 private:
  using Reach = std::array<uint32_t, kMostBranches>;  // one more than the last launch in each chain, or 0 for none

  struct Placed {
    size_t chain;
    Reach reach;  // its ancestors, and itself
  };

  // Only a later launch can imply an earlier one, so the latest come first.
  std::vector<uint32_t> reduce(std::vector<uint32_t>& earlier, Reach& reach) const {
    std::ranges::sort(earlier, std::greater());
    reach = {};
    std::vector<uint32_t> direct;
    for (const uint32_t launch : earlier) {
      const Placed& placed = launches_[launch];
      if (reach[placed.chain] > launch) continue;
      direct.push_back(launch);
      std::ranges::transform(reach, placed.reach, reach.begin(), std::ranges::max);
    }
    return direct;
  }

  std::vector<Placed> launches_;
  Reach ends_ = {};
};

bool is_writable(Space space) { return space == Space::Arena || space == Space::Output || space == Space::NextState; }

}  // namespace

Dependencies find_dependencies(std::span<const Launch> launches) {
  std::map<std::pair<Space, uint32_t>, History> buffers;
  Chains chains;
  Dependencies dependencies;
  for (uint32_t launch = 0; launch < launches.size(); ++launch) {
    std::vector<uint32_t> earlier;
    for (const Range& range : launches[launch].ranges) {
      if (range.size == 0 || !is_writable(range.space)) continue;
      buffers[{range.space, range.space == Space::Arena ? 0 : range.index}].record(launch, range, earlier);
    }
    std::erase(earlier, launch);
    dependencies.push_back(chains.add(std::move(earlier)));
  }
  return dependencies;
}

}  // namespace camber
