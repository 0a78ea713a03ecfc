// A driver-monitoring model, stepped from the cabin camera's frames to parsed heads.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "openpilot/step/camera.h"
#include "openpilot/step/stepper.h"

namespace camber::openpilot {

class DriverMonitor {
 public:
  // `focal` is in pixels; by default, it is looked up from the frame size. By default, each frame is warped where it
  // lies.
  DriverMonitor(Session session, const FrameLayout& layout, std::optional<double> focal = std::nullopt,
                const std::string& warp_device = "auto");

  const Session& session() const { return stepper_.session(); }
  const Queue* warp_queue() const { return stepper_.warp_queue(); }  // null if frames must be in host memory

  // The fields are there from the start. The next step overwrites their values.
  const Result& result() const { return stepper_.result(); }

  // The calibration goes to the model, and does not turn the picture. `transform` replaces the focal length.
  // Allocates nothing.
  [[nodiscard]] StepStatus step(LocatedFrame frame, const Calibration& calibration = {},
                                const std::optional<WarpMatrix>& transform = std::nullopt);

  void reset() { stepper_.session().reset(); }

  // For another drive, without loading the model again.
  void use_camera(const Camera& camera);

 private:
  Stepper stepper_;
  Settings settings_;
  Camera camera_;
  std::span<float> calibration_;
};

}  // namespace camber::openpilot
