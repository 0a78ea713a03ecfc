#include "openpilot/route/calibration.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace camber::replay {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

// These three are calibrationd's.
constexpr double kLeastSpeed = 15 * 0.44704;
constexpr double kLargestYawRate = 2 * kDegree;
constexpr int64_t kStepsWanted = 500;

constexpr int64_t kFewestSteps = 10;
constexpr int64_t kStepsWithoutMotion = 4;  // until the model has an earlier frame to compare
constexpr int kMostRounds = 4;
constexpr double kSettled = 0.05 * kDegree;

// The direction of travel, as seen through a calibration.
struct Heading {
  double pitch = 0;
  double yaw = 0;
  int64_t steps = 0;

  double size() const { return std::hypot(pitch, yaw); }
};

Heading mean_heading(Player& player, Footage& footage, const std::function<void(int64_t, int64_t)>& progress) {
  const std::vector<std::string_view>& given = footage.format().quantities;
  if (std::ranges::count(given, "pitch") + std::ranges::count(given, "yaw") > 0) {
    reject("--calib auto would have no effect, since the frame data gives the angles");
  }
  player.reset();
  player.take(footage.format());
  Heading sum;
  int64_t history = 0;
  for (const Shot* shot = nullptr; sum.steps < kStepsWanted && (shot = footage.next()) != nullptr;) {
    if (player.step(*shot) != StepStatus::Committed) {
      fail(ErrorKind::NonFinite, "the model gave NaN or infinity at frame {}", shot->frame);
    }
    history = shot->follows_gap ? 1 : history + 1;
    const std::span<const float> pose = player.result().get("pose");
    const double speed = std::min<double>(pose[0], shot->conditions.speed.value_or(pose[0]));
    if (history <= kStepsWithoutMotion || speed <= kLeastSpeed || std::abs(pose[5]) >= kLargestYawRate) continue;
    sum = {sum.pitch - std::atan2(pose[2], pose[0]), sum.yaw + std::atan2(pose[1], pose[0]), sum.steps + 1};
    progress(sum.steps, kStepsWanted);
  }
  const auto count = static_cast<double>(std::max<int64_t>(sum.steps, 1));
  return {sum.pitch / count, sum.yaw / count, sum.steps};
}

// The angles that point the view along `heading`. Roll does not show in a direction, and stays 0.
Calibration turned(const Calibration& from, const Heading& heading) {
  const double ahead = std::cos(heading.pitch) * std::cos(heading.yaw);
  const double right = std::cos(heading.pitch) * std::sin(heading.yaw);
  const double down = -std::sin(heading.pitch);
  const double level = std::cos(from.pitch) * ahead + std::sin(from.pitch) * down;
  const double rise = std::sin(from.pitch) * ahead - std::cos(from.pitch) * down;
  const auto rounded = [](double angle) { return static_cast<float>(std::round(angle * 1e5) / 1e5 + 0.0); };
  return {0, rounded(std::atan2(rise, std::hypot(level, right))), rounded(from.yaw + std::atan2(right, level))};
}

}  // namespace

// A model judges best through the right angles, so each round looks through those of the one before.
CalibrationEstimate estimate_calibration(Player& player, const std::vector<Clip>& clips, FootageOptions options,
                                         const std::function<void(int64_t done, int64_t total)>& progress) {
  if (player.result().find("pose") == nullptr) reject("--calib auto needs a model with a 'pose' head");
  CalibrationEstimate estimate;
  std::optional<Heading> last;
  for (int round = 0; round < kMostRounds && !(last && last->size() < kSettled); ++round) {
    options.given.calibration = estimate.angles;
    Footage footage(clips, options);
    const Heading heading = mean_heading(player, footage, progress);
    if (!last && heading.steps < kFewestSteps) {
      reject(
          "--calib auto needs {} steps in which the model sees the car go straight at over {:.1f} m/s, and found {}; "
          "check --focal, or give the angles",
          kFewestSteps, kLeastSpeed, heading.steps);
    }
    // What turning the view has not lessened is no error of the mounting, and would only be added again.
    if (last && (heading.steps < kFewestSteps || heading.size() > 0.75 * last->size())) break;
    estimate = {turned(estimate.angles, heading), heading.steps, heading.steps < kStepsWanted};
    last = heading;
  }
  player.reset();
  return estimate;
}

}  // namespace camber::replay
