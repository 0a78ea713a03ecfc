#include "tools/diff/alignment.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "io/arrays/convert.h"

namespace camber::diff {
namespace {

using Ids = std::vector<int64_t>;

std::string name_of(const NpzFile& file) { return in_quotes(file.path().string()); }

Ids counted_from_zero(int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

Ids read_ids(const NpzFile& file) {
  const Tensor ids = file.read(kFrameIds);
  if (!is_integer(ids.dtype()) || ids.shape().empty() || ids.shape()[0] != ids.size()) {
    reject("{} in {} must hold one integer for each frame, but is {} {}; --by-row disregards it", kFrameIds,
           name_of(file), name_of(ids.dtype()), to_string(ids.shape()));
  }
  try {
    return convert_elements(ids, DType::I64).to_integers();
  } catch (const Error& fault) {
    reject("cannot use {} in {}: {}", kFrameIds, name_of(file), fault.what());
  }
}

void require_row_per_id(const NpzFile& file, const std::vector<std::string>& outputs, int64_t ids) {
  for (const std::string& name : outputs) {
    const Shape shape = ArrayReader(file, name).shape();
    if (!shape.empty() && shape[0] == ids) continue;
    reject("{} has {}, but its array {} is {}; leave that out with --ignore", name_of(file), counted(ids, "frame id"),
           in_quotes(name), to_string(shape));
  }
}

std::optional<int64_t> shared_first_axis(const NpzFile& file, const std::vector<std::string>& outputs) {
  std::optional<int64_t> length;
  bool holds_values = false;
  for (const std::string& name : outputs) {
    const Shape shape = ArrayReader(file, name).shape();
    if (shape.empty() || length.value_or(shape[0]) != shape[0]) return std::nullopt;
    length = shape[0];
    holds_values |= element_count(shape) > 0;
  }
  // Empty arrays can claim any number of rows.
  return holds_values ? length : 0;
}

void require_increasing(const NpzFile& file, const Ids& ids) {
  const auto fault = std::ranges::adjacent_find(ids, std::greater_equal());
  if (fault == ids.end()) return;
  reject("the frame ids of {} must increase, but row {} has {} after {}; --by-row pairs the rows in order instead",
         name_of(file), fault - ids.begin() + 1, fault[1], fault[0]);
}

Ids pair_by_id(const Ids& a, const Ids& b, Alignment& rows, Report& report) {
  Ids common;
  for (int64_t i = 0, j = 0; i < std::ssize(a) || j < std::ssize(b);) {
    if (j == std::ssize(b) || (i < std::ssize(a) && a[i] < b[j])) {
      report.a.unmatched_frames.push_back(a[i++]);
    } else if (i == std::ssize(a) || b[j] < a[i]) {
      report.b.unmatched_frames.push_back(b[j++]);
    } else {
      common.push_back(a[i]);
      rows.a.chosen.push_back(i++);
      rows.b.chosen.push_back(j++);
    }
  }
  return common;
}

std::string extent_of(const NpzFile& file, const Ids& ids) {
  return name_of(file) + (ids.empty() ? " has none" : formatted(" has {} to {}", ids.front(), ids.back()));
}

}  // namespace

Alignment align(const NpzFile& a, const NpzFile& b, const std::vector<std::string>& outputs, bool by_row,
                Report& report) {
  Alignment rows = {{a}, {b}};
  const auto ids_of = [&](Rows& own, Side& side) {
    side.has_ids = !by_row && own.file.has(kFrameIds);
    if (side.has_ids) {
      Ids ids = read_ids(own.file);
      require_row_per_id(own.file, outputs, std::ssize(ids));
      return ids;
    }
    const std::optional<int64_t> length = shared_first_axis(own.file, outputs);
    own.has_frame_axis = length.has_value();
    return counted_from_zero(length.value_or(1));
  };
  Ids a_ids = ids_of(rows.a, report.a);
  Ids b_ids = ids_of(rows.b, report.b);
  if (!rows.a.has_frame_axis || !rows.b.has_frame_axis) {
    report.notes.push_back(formatted("the arrays of {} have no first axis in common, so it is taken as one frame",
                                     name_of(rows.a.has_frame_axis ? b : a)));
    if (!report.a.has_ids && !report.b.has_ids) {
      rows.a.has_frame_axis = rows.b.has_frame_axis = false;
      a_ids = b_ids = {0};
    }
  }
  report.a.frames = std::ssize(a_ids);
  report.b.frames = std::ssize(b_ids);
  if (report.a.has_ids != report.b.has_ids) {
    report.notes.push_back(formatted("only {} has frame ids, so the rows of {} count from 0; --by-row disregards ids",
                                     report.a.has_ids ? "A" : "B", report.a.has_ids ? "B" : "A"));
  }

  // Equal lists pair up in order, whatever they hold.
  if (a_ids != b_ids) {
    require_increasing(a, a_ids);
    require_increasing(b, b_ids);
  }
  report.frames = Timeline(pair_by_id(a_ids, b_ids, rows, report));
  if (report.frames.size() == 0) {
    reject("no frame is in both files: {}, and {}{}", extent_of(a, a_ids), extent_of(b, b_ids),
           a_ids.empty() || b_ids.empty() ? "" : "; --by-row pairs the rows in order instead");
  }
  if (!report.frames.is_by_id()) {
    report.notes.emplace_back("the frame ids repeat or go back, alike in both files, so the rows are paired in order");
  }
  return rows;
}

FrameReader::FrameReader(const Rows& rows, const std::string& name)
    : rows_(rows),
      array_(rows.file, name),
      shape_(std::find_if(array_.shape().begin() + (rows.has_frame_axis ? 1 : 0), array_.shape().end(),
                          [](int64_t size) { return size != 1; }),
             array_.shape().end()),
      frame_size_(element_count(shape_)) {}

Tensor FrameReader::read(int64_t index, int64_t count) {
  const int64_t start = rows_.chosen[index] * frame_size_;
  if (position_ < start) array_.skip(start - std::exchange(position_, start));
  count = std::min(count, start + frame_size_ - position_);
  position_ += count;
  return array_.read(count);
}

}  // namespace camber::diff
