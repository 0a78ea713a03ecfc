#include "openpilot/step/action.h"

#include <algorithm>
#include <cmath>

#include "openpilot/step/plan.h"

namespace camber::openpilot {
namespace {

constexpr double kCrawlingSpeed = 0.3;
constexpr double kStoppingAcceleration = 0.1;

double smoothed(double value, double previous, double time_constant) {
  const double share = time_constant > 0 ? 1 - std::exp(-kStepSeconds / time_constant) : 1;
  return share * value + (1 - share) * previous;
}

std::span<const float> head_or_nothing(const Result& result, std::string_view name) {
  return result.find(name) != nullptr ? result.get(name) : std::span<const float>();
}

}  // namespace

ActionTimes action_times(double lateral_delay, double longitudinal_delay, const Settings& settings) {
  return {lateral_delay + settings.lateral_smoothing + settings.latency,
          longitudinal_delay + settings.longitudinal_smoothing + settings.latency};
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
  const double acceleration = wanted_acceleration(times.longitudinal);
  acceleration_ = smoothed(acceleration, acceleration_, settings_.longitudinal_smoothing);
  if (speed > kCrawlingSpeed) {
    const double curvature = wanted_curvature(std::max(speed, 1.0), times.lateral);
    curvature_ = smoothed(curvature, curvature_, settings_.lateral_smoothing);
  }
  desired_curvature_[0] = static_cast<float>(curvature_);
  desired_acceleration_[0] = static_cast<float>(acceleration_);
  should_stop_[0] = speed < kCrawlingSpeed && acceleration < kStoppingAcceleration ? 1 : 0;
}

std::array<double, 2> Action::accelerations_at(double speed) const {
  speed = std::max(speed, 1.0);
  return {curvature_ * speed * speed, acceleration_};
}

double Action::wanted_curvature(double speed, double time) const {
  if (!settings_.curvature_from_plan && !action_head_.empty()) {
    return action_head_[0] / (settings_.action == ActionUnit::LateralAcceleration ? speed * speed : 100);
  }
  if (!settings_.curvature_from_plan && !curvature_head_.empty()) return curvature_head_[0];
  return planned_curvature(plan_, speed, time);
}

double Action::wanted_acceleration(double time) const {
  if (!action_head_.empty()) return action_head_[1];
  return planned_acceleration(plan_, time);
}

}  // namespace camber::openpilot
