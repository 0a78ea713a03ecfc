#include "openpilot/step/driving.h"

#include <algorithm>

#include "camera/warp.h"
#include "openpilot/model/heads.h"
#include "openpilot/model/ports.h"
#include "openpilot/step/plan.h"

namespace camber::openpilot {
namespace {

Settings settings_of(const Plan& plan, Properties overrides) {
  const auto parse = [&](const Properties& settings) {
    return parse_settings(settings, Pipeline::Driving, plan.interface.output_slices);
  };
  const bool was_bilinear = parse(plan.options.settings).bilinear_warp;
  overrides.insert(plan.options.settings.begin(), plan.options.settings.end());
  if (!was_bilinear) overrides.emplace("border", "edge");  // as compiling with warp=bilinear would
  const Settings settings = parse(overrides);
  const bool was_fed = parse(plan.options.settings).feed_previous_curvature;
  const bool had_nothing_to_feed = was_fed && find_head(plan.interface.output_slices, "desired_curvature") == nullptr;
  if (settings.feed_previous_curvature != was_fed && !had_nothing_to_feed) {
    reject("the setting prev_curvature is part of the compiled model; change it with `camber compile --set`");
  }
  return settings;
}

ImageSize view_of(const TensorSpec* frames) {
  if (frames == nullptr || frames->shape.size() != 4) reject("this artifact takes no frames; compile it again");
  return {2 * frames->shape[3], 2 * frames->shape[2]};
}

void require_seconds(double value, const char* name) {
  require_finite(value, name);
  if (value < 0) reject("{} is 0 seconds or more, not {}", name, value);
}

void check_arguments(const DrivingStep& step) {
  if (step.desire < 0 || step.desire >= kDesireCount) {
    reject("a desire is from 0 to {}, not {}", kDesireCount - 1, step.desire);
  }
  require_finite(step.speed.value_or(0), "the speed");
  require_seconds(step.lateral_delay, "the lateral delay");
  require_seconds(step.longitudinal_delay, "the longitudinal delay");
  if (!step.action_times) return;
  require_seconds(step.action_times->lateral, "the lateral action time");
  require_seconds(step.action_times->longitudinal, "the longitudinal action time");
}

}  // namespace

Driving::Driving(Session session, const FrameLayout& layout, const DrivingOptions& options)
    : stepper_(std::move(session), Pipeline::Driving, options.warp_device),
      settings_(settings_of(stepper_.session().plan(), options.settings)),
      road_(Lens::Narrow, layout, options.focal),
      wide_(Lens::Wide, options.wide_layout.value_or(layout), options.wide_focal),
      view_(view_of(stepper_.find_input(kFramesInput))),
      pulse_(stepper_.claim<float>(kDesireInput, DType::F32, kDesireCount)),
      traffic_(stepper_.claim<float>(kTrafficInput, DType::F32, 2)),
      action_times_(stepper_.claim<float>(kActionTimesInput, DType::F32, 2)) {
  stepper_.claim_for_warps(kFramesInput, 3 * view_.width * view_.height, std::array{road_.layout(), wide_.layout()});
  lateral_control_ = stepper_.offer(kLateralControlInput, 2);
  if (lateral_control_.empty() && stepper_.find_input(kLateralControlInput) != nullptr) {
    reject("expected the input {} to be a speed and a delay, as floats", in_quotes(kLateralControlInput));
  }
  Result& result = stepper_.result();
  if (Action::is_computable(result, settings_)) action_.emplace(settings_, result);
  if (action_) previous_action_ = stepper_.offer(kPreviousActionInput, 2);
  if (result.find("plan") != nullptr) plan_ = result.get("plan");
  if ((!plan_.empty() || needs_speed()) && result.find("speed") == nullptr) speed_ = result.add("speed", {1});
  if (result.find("meta") != nullptr) warnings_.emplace(result);
  dropped_frames_ = result.add<int64_t>("dropped_frames", {1}, DType::I64);
}

StepStatus Driving::step(const DrivingStep& step) {
  check_arguments(step);
  if (!step.speed && plan_.empty() && needs_speed())
    reject("this model has no plan to estimate the speed from, so give one");
  const ActionTimes times =
      step.action_times.value_or(action_times(step.lateral_delay, step.longitudinal_delay, settings_));
  // A car's own figure dips below zero as it stops.
  const auto speed = [&] { return std::max(step.speed.value_or(estimated_speed_), 0.0); };

  const std::array<WarpJob, 2> warps = warps_for(step);
  write_inputs(step, speed(), times);
  if (stepper_.step(warps, step.inputs) != StepStatus::Committed) return StepStatus::NonFinite;

  const int64_t expected_id = last_frame_id_.value_or(-1) + 1;
  const int64_t frame_id = step.frame_id ? *step.frame_id : expected_id;
  dropped_frames_[0] = last_frame_id_ ? std::max<int64_t>(frame_id - expected_id, 0) : 0;
  if (!plan_.empty()) estimated_speed_ = plan_[kForwardSpeed];
  if (!speed_.empty()) speed_[0] = static_cast<float>(speed());
  if (action_) action_->update(speed(), times);
  if (warnings_) warnings_->update(frame_id);
  last_frame_id_ = frame_id;
  last_desire_ = step.desire;
  return StepStatus::Committed;
}

void Driving::reset() {
  stepper_.session().reset();
  if (action_) action_->reset();
  if (warnings_) warnings_->reset();
  last_frame_id_.reset();
  last_desire_ = 0;
  estimated_speed_ = 0;
}

void Driving::use_cameras(const Camera& road, const Camera& wide) {
  stepper_.reserve_frames(std::array{road.layout(), wide.layout()});
  road_ = road;
  wide_ = wide;
}

std::array<WarpJob, 2> Driving::warps_for(const DrivingStep& step) const {
  if (!step.transforms && view_ != kRoadViewSize) {
    reject("this model sees {}x{} pixels where openpilot's see {}x{}, so its view is unknown; pass transforms",
           view_.width, view_.height, kRoadViewSize.width, kRoadViewSize.height);
  }
  const auto warp = [&](size_t index, LocatedFrame frame, const Camera& camera, const Intrinsics& view) {
    const WarpMatrix matrix = step.transforms ? (*step.transforms)[index] : camera.matrix_for(view, step.calibration);
    require_finite(matrix);
    return WarpJob{frame, &camera.layout(), YuvView{warp_under(settings_, matrix, view_)}};
  };
  return {warp(0, step.road, road_, kNarrowView),
          warp(1, step.wide.value_or(step.road), step.wide ? wide_ : road_, kWideView)};
}

void Driving::write_inputs(const DrivingStep& step, double speed, const ActionTimes& times) {
  const auto write_pair = [](std::span<float> input, double first, double second) {
    input[0] = static_cast<float>(first);
    input[1] = static_cast<float>(second);
  };
  std::ranges::fill(pulse_, 0.0F);
  if (step.desire != last_desire_ && step.desire > 0) pulse_[step.desire] = 1;
  write_pair(traffic_, step.right_hand_drive ? 0 : 1, step.right_hand_drive ? 1 : 0);
  write_pair(action_times_, times.lateral, times.longitudinal);
  if (!lateral_control_.empty()) {
    const double added = settings_.steer_margin ? *settings_.steer_margin + settings_.lateral_smoothing : 0;
    write_pair(lateral_control_, speed, step.lateral_delay + added);
  }
  if (action_ && !previous_action_.empty()) {
    const auto [lateral, forward] = action_->accelerations_at(speed);
    write_pair(previous_action_, lateral, forward);
  }
}

}  // namespace camber::openpilot
