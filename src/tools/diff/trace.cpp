#include "tools/diff/trace.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace camber::diff {

Timeline::Timeline(std::vector<int64_t> ids)
    : ids_(std::move(ids)), is_by_id_(std::ranges::adjacent_find(ids_, std::greater_equal()) == ids_.end()) {}

// Unsigned, since two ids can be further apart than an int64 holds.
double Timeline::offset(int64_t index) const {
  return static_cast<double>(static_cast<uint64_t>(place(index)) - static_cast<uint64_t>(place(0)));
}

int Timeline::columns() const {
  constexpr double kMostColumns = 400;
  return static_cast<int>(std::min(span() + 1, kMostColumns));
}

int Timeline::column_at(double offset) const {
  return std::min(static_cast<int>(offset * columns() / (span() + 1)), columns() - 1);
}

void Range::add(double value) {
  if (std::isfinite(value)) {
    low = std::min(low, value);
    high = std::max(high, value);
  } else {
    has_non_finite = true;
  }
}

Trace trace_of(const Timeline& frames, std::span<const double> values) {
  Trace trace(frames.columns());
  for (int64_t index = 0; index < frames.size(); ++index) trace[frames.column(index)].add(values[index]);
  return trace;
}

}  // namespace camber::diff
