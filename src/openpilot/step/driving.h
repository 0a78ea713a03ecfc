// A driving model of any generation, stepped from camera frames to parsed heads and an action.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "openpilot/step/action.h"
#include "openpilot/step/camera.h"
#include "openpilot/step/stepper.h"
#include "openpilot/step/warnings.h"

namespace camber::openpilot {

struct DrivingOptions {
  std::optional<double> focal;  // in pixels; by default, looked up from the frame size
  std::optional<double> wide_focal;
  std::optional<FrameLayout> wide_layout;  // by default, the road camera's
  Properties settings;                     // these replace the artifact's
  std::string warp_device = "auto";        // by default, each frame is warped where it lies
};

struct DrivingStep {
  LocatedFrame road;
  std::optional<LocatedFrame> wide;  // without it, both warps read `road`
  Calibration calibration;
  int64_t desire = 0;  // 1 to 7, or 0 for none; the model sees a pulse when it changes
  bool right_hand_drive = false;
  std::optional<double> speed;  // m/s; by default, the model's own estimate

  std::optional<std::array<WarpMatrix, 2>> transforms;  // replace the calibration and the focal lengths
  double lateral_delay = 0.2;                           // seconds
  double longitudinal_delay = 0.15;
  std::optional<ActionTimes> action_times;  // by default, they follow from the delays
  std::optional<uint32_t> frame_id;         // by default, the one after the last
  std::span<const NamedInput> inputs;
};

class Driving {
 public:
  Driving(Session session, const FrameLayout& layout, const DrivingOptions& options = {});

  const Session& session() const { return stepper_.session(); }
  const Queue* warp_queue() const { return stepper_.warp_queue(); }  // null if frames must be in host memory

  // The fields are there from the start. The next step overwrites their values.
  const Result& result() const { return stepper_.result(); }

  // Allocates nothing. If the step throws or is not committed, the next one runs as if it had never been.
  [[nodiscard]] StepStatus step(const DrivingStep& step);

  // Forgets every earlier step.
  void reset();

  // For another drive, without loading the model again.
  void use_cameras(const Camera& road, const Camera& wide);

 private:
  bool needs_speed() const { return action_ || !lateral_control_.empty(); }
  std::array<WarpJob, 2> warps_for(const DrivingStep& step) const;
  void write_inputs(const DrivingStep& step, double speed, const ActionTimes& times);

  Stepper stepper_;
  Settings settings_;
  Camera road_;
  Camera wide_;
  ImageSize view_;

  std::span<float> pulse_;
  std::span<float> traffic_;
  std::span<float> action_times_;
  std::span<float> lateral_control_;  // these two are empty if the model has no such input
  std::span<float> previous_action_;

  std::span<const float> plan_;  // empty if the model has none
  std::span<float> speed_;       // empty if the model has no use for one, or a head of that name
  std::optional<Action> action_;
  std::optional<Warnings> warnings_;
  std::span<int64_t> dropped_frames_;

  double estimated_speed_ = 0;
  int64_t last_desire_ = 0;
  std::optional<int64_t> last_frame_id_;
};

}  // namespace camber::openpilot
