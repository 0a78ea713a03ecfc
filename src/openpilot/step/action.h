// What a driving model's heads ask of the car: a curvature, an acceleration, and whether to stop.
#pragma once

#include <array>
#include <span>

#include "openpilot/model/settings.h"
#include "openpilot/step/result.h"

namespace camber::openpilot {

inline constexpr double kStepSeconds = 0.05;

// Seconds from when a frame was taken to when a command based on it takes effect.
struct ActionTimes {
  double lateral = 0;
  double longitudinal = 0;
};

ActionTimes action_times(double lateral_delay, double longitudinal_delay, const Settings& settings);

class Action {
 public:
  // Not without a plan or an `action` head, nor if the settings leave the unit of that head open.
  static bool is_computable(const Result& parsed, const Settings& settings);

  // Adds desired_curvature_smoothed, desired_acceleration and should_stop to the heads in `result`.
  Action(const Settings& settings, Result& result);

  // Reads the heads as they now are. `speed` is in m/s, and not negative.
  void update(double speed, const ActionTimes& times);
  void reset() { curvature_ = acceleration_ = 0; }

  // What the last update asks of a car at this speed: lateral, then forward.
  std::array<double, 2> accelerations_at(double speed) const;

 private:
  double wanted_curvature(double speed, double time) const;
  double wanted_acceleration(double time) const;

  Settings settings_;
  std::span<const float> plan_;  // each of these is empty if the model lacks it
  std::span<const float> action_head_;
  std::span<const float> curvature_head_;

  std::span<float> desired_curvature_;
  std::span<float> desired_acceleration_;
  std::span<uint8_t> should_stop_;

  double curvature_ = 0;
  double acceleration_ = 0;
};

}  // namespace camber::openpilot
