// The decoded `plan` head: a row for each time ahead, and a column for each part of the car's state.
#pragma once

#include <span>

namespace camber::openpilot {

inline constexpr int kPlanRows = 33;
inline constexpr int kPlanColumns = 15;
inline constexpr int kForwardSpeed = 3;

// Each is the value that, reached by a steady change from the present one, meets the plan `time` seconds ahead.
double planned_curvature(std::span<const float> plan, double speed, double time);
double planned_acceleration(std::span<const float> plan, double time);

}  // namespace camber::openpilot
