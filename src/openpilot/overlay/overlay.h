// A video with a driving model's heads drawn on it, or its last frame as a picture.
#pragma once

#include <optional>
#include <vector>

#include "base/nv12.h"
#include "camera/rgb.h"
#include "io/video/mp4_writer.h"
#include "openpilot/overlay/projection.h"
#include "openpilot/step/result.h"

namespace camber {

// The camera whose frames are drawn on.
struct OverlayCamera {
  NV12Layout layout;
  ColorSpace colors;
  Intrinsics intrinsics;
  double height = kUsualCameraHeight;  // above the road, in metres
};

// The format follows from the extension, .mp4 or .png; any other is bad input.
bool names_a_video(const Path& overlay);

class Overlay {
 public:
  Overlay(Path path, const OverlayCamera& camera);

  void add(Frame frame, const Calibration& calibration, const openpilot::Result& result);

  // Until then, an earlier file stays as it was.
  void commit();

 private:
  void draw(Frame frame, const Calibration& calibration, const openpilot::Result& result);

  Path path_;
  OverlayCamera camera_;
  Canvas canvas_;
  std::optional<Mp4Writer> video_;

  // A picture is drawn only once, from these.
  std::vector<uint8_t> last_frame_;
  Calibration last_calibration_;
  openpilot::Result last_result_;
};

}  // namespace camber
