// Series over time, cut down to what a plot can show without losing an extreme.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace camber::diff {

// The frames that were compared, and where each lies along a plot.
class Timeline {
 public:
  Timeline() = default;
  explicit Timeline(std::vector<int64_t> ids);

  int64_t size() const { return std::ssize(ids_); }
  int64_t id(int64_t index) const { return ids_[index]; }

  // Frames are placed by id, so that a gap shows as one. Where ids do not increase, they are placed by row.
  bool is_by_id() const { return is_by_id_; }
  int64_t place(int64_t index) const { return is_by_id_ ? ids_[index] : index; }
  double span() const { return offset(size() - 1); }  // from the first place to the last

  int columns() const;
  int column(int64_t index) const { return column_at(offset(index)); }
  int column_at(double offset) const;

 private:
  double offset(int64_t index) const;

  std::vector<int64_t> ids_;
  bool is_by_id_ = true;
};

// The extremes of the finite values that fall in one column of a plot.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool has_non_finite = false;

  bool empty() const { return low > high; }
  void add(double value);
};

using Trace = std::vector<Range>;

// `values` has one for each frame.
Trace trace_of(const Timeline& frames, std::span<const double> values);

}  // namespace camber::diff
