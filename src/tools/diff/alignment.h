// Which row of A goes with which row of B.
#pragma once

#include "io/arrays/npz_file.h"
#include "tools/diff/report.h"

namespace camber::diff {

inline constexpr const char* kFrameIds = "frame_id";

// How one file's arrays divide into frames, and which of those are compared.
struct Rows {
  const NpzFile& file;
  bool has_frame_axis = true;   // without one, each whole array is the only frame
  std::vector<int64_t> chosen;  // increasing
};

struct Alignment {
  Rows a;
  Rows b;
};

// Pairs the frames of `outputs`, which both files have. It fills in the report's frames, those of its sides, and notes.
// With `by_row`, ids are disregarded. Files that cannot be paired without a guess are bad input.
Alignment align(const NpzFile& a, const NpzFile& b, const std::vector<std::string>& outputs, bool by_row,
                Report& report);

// Reads one array's chosen frames, in order.
class FrameReader {
 public:
  FrameReader(const Rows& rows, const std::string& name);

  DType dtype() const { return array_.dtype(); }
  const Shape& shape() const { return shape_; }  // of a frame, without leading 1s

  // Up to `count` more values of the chosen frame `index`.
  Tensor read(int64_t index, int64_t count);
  void finish() { array_.finish(); }

 private:
  const Rows& rows_;
  ArrayReader array_;
  Shape shape_;
  int64_t frame_size_;
  int64_t position_ = 0;
};

}  // namespace camber::diff
