#include "tools/diff/units.h"

#include <algorithm>

#include "openpilot/step/action.h"
#include "openpilot/step/driving.h"
#include "openpilot/step/plan.h"

namespace camber::diff {
namespace {

using Frame = std::span<const float>;

// The deviations of a head have the units of its means.
Meaning units_of(std::string_view head, const Shape& shape) {
  const auto is = [&](std::string_view name, const Shape& known) { return head == name && shape == known; };
  if (is_plan(head, shape)) {
    return {.parts = {{"position", "m", 0, 3},
                      {"velocity", "m/s", 3, 6},
                      {"acceleration", "m/s²", 6, 9},
                      {"orientation", "rad", 9, 12},
                      {"rotation rate", "rad/s", 12, 15}}};
  }
  if (is("lead", {3, 6, 4})) {
    return {.parts = {{"position", "m", 0, 2}, {"speed", "m/s", 2, 3}, {"acceleration", "m/s²", 3, 4}}};
  }
  if (is("pose", {6}) || is("sim_pose", {6})) {
    return {.parts = {{"velocity", "m/s", 0, 3}, {"rotation rate", "rad/s", 3, 6}}};
  }
  if (is("lane_lines", {4, 33, 2}) || is("road_edges", {2, 33, 2})) return {"m"};
  if (is("wide_from_device_euler", {3})) return {"rad"};
  if (is("desired_curvature", {}) || is("desired_curvature_smoothed", {})) return {"1/m"};
  if (is("speed", {})) return {"m/s"};
  if (is("desired_acceleration", {})) return {"m/s²"};
  return {};
}

// What the plan would ask of the car at the default delays, before any smoothing.
std::vector<Derived> implied_by_plan() {
  const openpilot::DrivingStep defaults;
  const openpilot::ActionTimes times = openpilot::action_times(defaults.lateral_delay, defaults.longitudinal_delay, {});
  const auto curvature = [times](Frame plan, double speed) {
    return openpilot::planned_curvature(plan, std::max(speed, 1.0), times.lateral);
  };
  const auto lateral = [curvature](Frame plan, double speed) { return curvature(plan, speed) * speed * speed; };
  const auto forward = [times](Frame plan, double) {
    return openpilot::planned_acceleration(plan, times.longitudinal);
  };
  return {{"implied curvature", "1/m", curvature},
          {"implied lateral acceleration", "m/s²", lateral},
          {"implied acceleration", "m/s²", forward}};
}

}  // namespace

bool is_plan(std::string_view output, const Shape& shape) {
  return output == kPlan && shape == Shape{openpilot::kPlanRows, openpilot::kPlanColumns};
}

std::string Meaning::unit_at(int64_t column) const {
  const auto part = std::ranges::find_if(parts, [&](const Part& each) { return column < each.stop; });
  return part == parts.end() ? unit : part->unit;
}

Meaning meaning_of(std::string_view output, const Shape& shape) {
  constexpr std::string_view kDeviations = "_stds";
  if (output.ends_with(kDeviations)) return units_of(output.substr(0, output.size() - kDeviations.size()), shape);
  Meaning meaning = units_of(output, shape);
  if (is_plan(output, shape)) meaning.derived = implied_by_plan();
  if (meaning.unit == "1/m") {
    const auto lateral = [](Frame curvature, double speed) { return curvature[0] * speed * speed; };
    meaning.derived = {{"lateral acceleration", "m/s²", lateral}};
  }
  return meaning;
}

}  // namespace camber::diff
