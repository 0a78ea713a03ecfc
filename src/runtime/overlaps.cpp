#include "runtime/overlaps.h"

#include <algorithm>
#include <tuple>

namespace camber {

std::optional<Overlap> OverlapFinder::find(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                                           const Queue* queue) {
  extents_.clear();
  const auto add = [&](const auto& buffer, size_t number) {
    if (buffer.size == 0) return;
    const auto [allocation, start] = buffer.location == Location::Device && queue != nullptr
                                         ? queue->position_of(buffer.data)
                                         : Position{0, reinterpret_cast<uintptr_t>(buffer.data)};
    extents_.push_back({{buffer.location, allocation}, start, start + buffer.size, number});
  };
  for (size_t index = 0; index < inputs.size(); ++index) add(inputs[index], index);
  for (size_t index = 0; index < outputs.size(); ++index) add(outputs[index], inputs.size() + index);
  std::ranges::sort(extents_, {}, [](const Extent& extent) { return std::tie(extent.allocation, extent.start); });

  // Of the buffers so far in this allocation, those that end last.
  Extent furthest;
  Extent furthest_output;
  for (const Extent& extent : extents_) {
    if (extent.allocation != furthest.allocation) furthest = furthest_output = {};
    const bool is_output = extent.number >= inputs.size();
    if (const Extent& rival = is_output ? furthest : furthest_output; extent.start < rival.end) {
      return Overlap{std::min(rival.number, extent.number), std::max(rival.number, extent.number)};
    }
    if (extent.end > furthest.end) furthest = extent;
    if (is_output) furthest_output = extent;
  }
  return std::nullopt;
}

}  // namespace camber
