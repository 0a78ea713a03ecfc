#include "openpilot/overlay/overlay.h"

#include "io/video/png.h"
#include "openpilot/overlay/heads.h"
#include "openpilot/step/action.h"

namespace camber {

bool names_a_video(const Path& overlay) {
  if (overlay.extension() != ".mp4" && overlay.extension() != ".png") {
    reject("an overlay's name must end in .mp4 or .png, and {} does not", quoted_path(overlay));
  }
  return overlay.extension() == ".mp4";
}

Overlay::Overlay(Path path, const OverlayCamera& camera)
    : path_(std::move(path)), camera_(camera), canvas_(camera.layout.size()) {
  if (names_a_video(path_)) video_.emplace(path_, canvas_.size(), 1 / openpilot::kStepSeconds);
}

void Overlay::add(Frame frame, const Calibration& calibration, const openpilot::Result& result) {
  if (video_) {
    draw(frame, calibration, result);
    video_->add(canvas_.pixels());
  } else {
    last_frame_.assign(frame.begin(), frame.end());
    last_calibration_ = calibration;
    last_result_ = result;
  }
}

void Overlay::commit() {
  if (video_) return video_->commit();
  draw(last_frame_, last_calibration_, last_result_);
  write_png(path_, canvas_.size(), canvas_.pixels());
}

void Overlay::draw(Frame frame, const Calibration& calibration, const openpilot::Result& result) {
  warp_rgb(frame, camera_.layout, {{.size = canvas_.size(), .channels_last = true}, camera_.colors}, canvas_.pixels());
  draw_heads(result, Projection(camera_.intrinsics, calibration), camera_.height, canvas_);
}

}  // namespace camber
