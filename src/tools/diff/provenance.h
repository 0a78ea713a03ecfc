// What a recording says of how it was made. It is JSON in the archive's comment, so the arrays are all outputs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "camera/geometry.h"
#include "io/arrays/npz_file.h"

namespace camber::diff {

// Each row's calibration, in bounded room. It drifts slowly, so on a long drive the smallest changes are left out.
class CalibrationTrack {
 public:
  void add(int64_t row, const Calibration& calibration);  // rows come in order
  Calibration at(int64_t row) const;
  const std::map<int64_t, Calibration>& changes() const { return changes_; }

 private:
  void add_if_changed(int64_t row, const Calibration& calibration);

  std::map<int64_t, Calibration> changes_;
  float least_change_ = 0;  // in radians
};

// What it takes to draw a driving model's rows on their video.
struct Viewpoint {
  ImageSize size;
  Intrinsics intrinsics;
  double height = 0;
  bool has_log = false;
  bool has_logged_ids = false;  // so its frame ids are those of the route's log
  CalibrationTrack calibration;
};

struct Provenance {
  std::vector<std::pair<std::string, std::string>> facts;  // for people: the model, its hashes and its settings
  std::optional<Viewpoint> viewpoint;

  std::string text() const;

  // Empty for a file that says nothing, or nothing that camber wrote.
  static Provenance of(const NpzFile& recording);
};

}  // namespace camber::diff
