#include "openpilot/step/plan.h"

#include <algorithm>
#include <cmath>

namespace camber::openpilot {
namespace {

constexpr int kForwardAcceleration = 6;
constexpr int kYaw = 11;
constexpr int kYawRate = 14;

// A plan is too noisy to differentiate over less than this. openpilot scales the target at this time down to a nearer
// one and then divides by that, which comes to the same as never looking nearer.
constexpr double kShortestHorizon = 0.3;

double time_of_row(int row) { return 10.0 * row * row / ((kPlanRows - 1) * (kPlanRows - 1)); }

// Linear between rows, and level after the last. `time` is positive.
double plan_at(std::span<const float> plan, double time, int column) {
  int row = 1;
  while (row + 1 < kPlanRows && time_of_row(row) < time) ++row;
  const double fraction = (time - time_of_row(row - 1)) / (time_of_row(row) - time_of_row(row - 1));
  const double before = plan[(row - 1) * kPlanColumns + column];
  const double after = plan[row * kPlanColumns + column];
  return std::lerp(before, after, std::min(fraction, 1.0));
}

}  // namespace

double planned_curvature(std::span<const float> plan, double speed, double time) {
  time = std::max(time, kShortestHorizon);
  return (2 * plan_at(plan, time, kYaw) / time - plan[kYawRate]) / speed;
}

double planned_acceleration(std::span<const float> plan, double time) {
  time = std::max(time, kShortestHorizon);
  return 2 * (plan_at(plan, time, kForwardSpeed) - plan[kForwardSpeed]) / time - plan[kForwardAcceleration];
}

}  // namespace camber::openpilot
