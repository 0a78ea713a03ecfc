// How openpilot's host code treats a model, beyond what its graph computes.
#pragma once

#include <optional>
#include <vector>

#include "artifact/plan.h"

namespace camber::openpilot {

// What the first value of an `action` head is.
enum class ActionUnit : uint8_t { LateralAcceleration, CurvatureTimes100 };

// Stored artifacts and tanks leave out a key that has the value below, so none of these may change. What a new
// compilation takes by default is in compose/generation.h.
struct Settings {
  std::optional<ActionUnit> action;
  bool curvature_from_plan = false;  // even if a head gives it
  bool feed_previous_curvature = true;
  bool bilinear_warp = false;
  bool clamp_bilinear_warp = false;
  bool luma_up_to_one = false;   // a driver-monitoring model takes each byte divided by 255
  double lateral_smoothing = 0;  // time constants, in seconds
  double longitudinal_smoothing = 0.3;
  double latency = 0.075;              // a step for the frame's age, and half of the step for which a command holds
  std::optional<double> steer_margin;  // with one, lateral_control_params' delay gains it and the smoothing
};

// An unknown key or value, or one that a model with these heads cannot honour, is bad input.
Settings parse_settings(const Properties& settings, Pipeline pipeline, const std::vector<OutputSlice>& heads);

}  // namespace camber::openpilot
