// One recording or two, drawn on the video that they were made from. No model runs.
#pragma once

#include <list>

#include "openpilot/overlay/canvas.h"
#include "openpilot/route/footage.h"
#include "tools/diff/provenance.h"
#include "tools/overlay/recorded_heads.h"

namespace camber::diff {

struct DriveRequest {
  Path video;                    // or a route
  std::vector<Path> recordings;  // A, and perhaps B
  bool by_row = false;
  Path output;  // which must not be one of the inputs

  // Each takes the place of what the recordings or the route's log say.
  std::optional<double> focal;
  std::optional<Calibration> calibration;
  std::optional<double> camera_height;

  std::function<void(const std::string&)> note = [](const std::string&) {};
};

class RecordedDrive {
 public:
  explicit RecordedDrive(DriveRequest request);

  // Those that every recording has, paired as a diff pairs them.
  const Timeline& frames() const { return report_.frames; }
  const Rows& rows(size_t recording) const { return recording == 0 ? rows_->a : rows_->b; }
  ImageSize size() const { return footage_->format().layout.size(); }

  // Frames are asked for in order. One recording has all its heads drawn, and two have their paths.
  const Canvas& draw(int64_t index);

 private:
  // What finds a row's frame in the footage.
  enum class Key : uint8_t { VideoFrame, LoggedId, Order };

  struct Recording {
    explicit Recording(const Path& path) : file(path), viewpoint(Provenance::of(file).viewpoint) {}

    NpzFile file;
    std::optional<Viewpoint> viewpoint;
    const Rows* rows = nullptr;
    std::optional<RecordedHeads> heads;
  };

  void pair_rows();
  void open_footage();
  void check_camera();
  void find_keys();
  const replay::Shot& shot_of(int64_t index);
  Calibration calibration_of(const Recording& recording, int64_t index, const replay::Shot& shot) const;
  const Recording& guide() const;

  DriveRequest request_;
  std::list<Recording> recordings_;
  Report report_;
  std::optional<Alignment> rows_;
  std::optional<replay::Footage> footage_;
  Intrinsics intrinsics_;
  double camera_height_ = 0;
  Key key_ = Key::Order;
  std::vector<int64_t> keys_;  // of each frame
  const replay::Shot* shot_ = nullptr;
  int64_t shots_ = 0;
  std::optional<Canvas> canvas_;
};

}  // namespace camber::diff
