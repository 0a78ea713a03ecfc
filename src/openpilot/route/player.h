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

class Player {
 public:
  Player(Session session, const FocalLengths& focal, bool records_frames = false);

  Pipeline pipeline() const;

  // Call it before stepping through any footage. Its cameras and columns may differ from the last only after a reset.
  void take(const FootageFormat& format);

  [[nodiscard]] StepStatus step(const Shot& shot);

  // The pipeline's, with `frame_id` if the last shot had one, and `video_frame` if this records frames.
  const openpilot::Result& result() const;

  // Forgets every earlier step.
  void reset();

 private:
  const openpilot::Result& pipelines_result() const;

  std::variant<openpilot::Driving, openpilot::DriverMonitor> pipeline_;
  FocalLengths focal_;
  bool records_frames_;
  std::optional<std::string> taken_;  // what the footage is, in words
  std::optional<openpilot::Result> labelled_;
};

}  // namespace camber::replay
