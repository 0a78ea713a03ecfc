// Either of openpilot's pipelines, stepped through footage. The program and the Python package both replay with this.
#pragma once

#include <variant>

#include "openpilot/route/footage.h"
#include "openpilot/step/driver_monitor.h"
#include "openpilot/step/driving.h"

namespace camber::replay {

// In pixels; by default, looked up from the frame size.
struct FocalLengths {
  std::optional<double> main;
  std::optional<double> wide;
};

// Of the main video of a driving model's footage.
Intrinsics main_intrinsics(const FootageFormat& format, const FocalLengths& focal);

// For the user, if the focal length of the main video is an assumption.
std::optional<std::string> note_on_camera(const FootageFormat& format, const FocalLengths& focal);

class Player {
 public:
  Player(Session session, const FocalLengths& focal, bool records_frames = false);

  Pipeline pipeline() const;

  // Call it before stepping through any footage. Its cameras and columns may differ from the last only after a reset.
  void take(const FootageFormat& format);

  // Of the main video's camera, in the footage that was taken.
  const Intrinsics& intrinsics() const { return intrinsics_; }

  // History starts again at a shot that follows a gap.
  [[nodiscard]] StepStatus step(const Shot& shot);

  // The pipeline's, with `frame_id` if the last shot had one, and `video_frame` if this records frames.
  const openpilot::Result& result() const;

  // Forgets every earlier step.
  void reset();

 private:
  const openpilot::Result& pipelines_result() const;
  void forget_history();

  std::variant<openpilot::Driving, openpilot::DriverMonitor> pipeline_;
  FocalLengths focal_;
  bool records_frames_;
  Intrinsics intrinsics_;
  std::optional<std::string> taken_;  // what the footage is, in words
  std::optional<openpilot::Result> labelled_;
};

}  // namespace camber::replay
