#include "openpilot/action.h"

#include <algorithm>
#include <cmath>

namespace camber::openpilot {
namespace {

constexpr int kPlanRows = 33;
constexpr int kPlanColumns = 15;
constexpr int kForwardSpeed = 3;
constexpr int kForwardAcceleration = 6;
constexpr int kYaw = 11;
constexpr int kYawRate = 14;

// A plan is too noisy to differentiate over less than this. openpilot scales the target at this time down to a nearer
// one and then divides by that, which comes to the same as never looking nearer.
constexpr double kShortestHorizon = 0.3;

constexpr double kCrawlingSpeed = 0.3;
constexpr double kStoppingAcceleration = 0.1;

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

double smoothed(double value, double previous, double time_constant) {
  const double share = time_constant > 0 ? 1 - std::exp(-kStepSeconds / time_constant) : 1;
  return share * value + (1 - share) * previous;
}

std::span<const float> head_or_nothing(const Result& result, std::string_view name) {
  return result.find(name) != nullptr ? result.get(name) : std::span<const float>();
}

}  // namespace

ActionTimes action_times(double lateral_delay, double longitudinal_delay, const Settings& settings) {
  // The frame is a step old by the time that it is run, and a command then holds for a step: half of one on average.
  constexpr double kLatency = 1.5 * kStepSeconds;
  return {lateral_delay + settings.lateral_smoothing + kLatency,
          longitudinal_delay + settings.longitudinal_smoothing + kLatency};
}

bool Action::is_computable(const Result& parsed, const Settings& settings) {
  return parsed.find("action") != nullptr ? settings.action.has_value() : parsed.find("plan") != nullptr;
}

Action::Action(const Settings& settings, Result& result)
    : settings_(settings),
      plan_(head_or_nothing(result, "plan")),
      action_head_(head_or_nothing(result, "action")),
      curvature_head_(head_or_nothing(result, "desired_curvature")),
      desired_curvature_(result.add("desired_curvature_smoothed", {1})),
      desired_acceleration_(result.add("desired_acceleration", {1})),
      should_stop_(result.add<uint8_t>("should_stop", {1}, DType::Bool)) {}

void Action::update(double speed, const ActionTimes& times) {
  const double acceleration = wanted_acceleration(std::max(times.longitudinal, kShortestHorizon));
  acceleration_ = smoothed(acceleration, acceleration_, settings_.longitudinal_smoothing);
  if (speed > kCrawlingSpeed) {
    const double curvature = wanted_curvature(std::max(speed, 1.0), std::max(times.lateral, kShortestHorizon));
    curvature_ = smoothed(curvature, curvature_, settings_.lateral_smoothing);
  }
  desired_curvature_[0] = static_cast<float>(curvature_);
  desired_acceleration_[0] = static_cast<float>(acceleration_);
  should_stop_[0] = speed < kCrawlingSpeed && acceleration < kStoppingAcceleration ? 1 : 0;
}

// From a plan, each is the value that, reached by a steady change from the present one, meets the plan at `time`.

double Action::wanted_curvature(double speed, double time) const {
  if (!settings_.curvature_from_plan && !action_head_.empty()) {
    return action_head_[0] / (settings_.action == ActionUnit::LateralAcceleration ? speed * speed : 100);
  }
  if (!settings_.curvature_from_plan && !curvature_head_.empty()) return curvature_head_[0];
  return (2 * plan_at(plan_, time, kYaw) / time - plan_[kYawRate]) / speed;
}

double Action::wanted_acceleration(double time) const {
  if (!action_head_.empty()) return action_head_[1];
  return 2 * (plan_at(plan_, time, kForwardSpeed) - plan_[kForwardSpeed]) / time - plan_[kForwardAcceleration];
}

}  // namespace camber::openpilot
