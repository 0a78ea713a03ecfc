#include "openpilot/route/player.h"

namespace camber::replay {
namespace {

using openpilot::DriverMonitor;
using openpilot::Driving;

// The cameras come with the footage.
std::variant<Driving, DriverMonitor> pipeline_of(Session session, const FocalLengths& focal) {
  const NV12Layout layout({2, 2});
  if (session.interface().pipeline == Pipeline::DriverMonitor)
    return DriverMonitor(std::move(session), layout, focal.main);
  return Driving(std::move(session), layout, {focal.main, focal.wide});
}

Intrinsics intrinsics_for(const Path& video, ImageSize size, Lens lens, std::optional<double> focal) {
  if (const std::optional<Intrinsics> intrinsics = intrinsics_of(lens, size, focal)) return *intrinsics;
  reject("no known camera gives {}x{} frames like those of {}, so pass its focal length in pixels with {}", size.width,
         size.height, quoted_path(video), lens == Lens::Wide ? "--wide-focal" : "--focal");
}

constexpr ImageSize kPreviewSize = {526, 330};
constexpr ImageSize kUsualRoadSize = {1928, 1208};

bool is_known_preview(const FootageFormat& format, const FocalLengths& focal) {
  return format.camera == RouteCamera::Preview && format.layout.size() == kPreviewSize && !focal.main;
}

// The encoder squeezes the whole frame into the preview, whatever its proportions.
Intrinsics preview_intrinsics(ImageSize road) {
  const double across = static_cast<double>(kPreviewSize.width) / static_cast<double>(road.width);
  const double down = static_cast<double>(kPreviewSize.height) / static_cast<double>(road.height);
  const Intrinsics whole = intrinsics_of(Lens::Narrow, road).value();
  return {whole.focal * across, whole.center_x * across, whole.center_y * down, down / across};
}

std::string described(const FootageFormat& format) {
  const auto size = [](const NV12Layout& layout) {
    return formatted("{}x{}", layout.size().width, layout.size().height);
  };
  return formatted("{}{} frames, {} wide ones, {} and {}", size(format.layout),
                   format.camera == RouteCamera::Wide ? " wide" : "",
                   format.wide_layout ? size(*format.wide_layout) : "no",
                   format.has_logged_ids ? "a log"
                   : format.has_log      ? "a log that lists no frames"
                                         : "no log",
                   format.quantities.empty() ? "no frame data" : "frame data of " + joined(format.quantities));
}

// A frame that no step takes was not dropped by the camera.
std::optional<uint32_t> id_at_the_models_rate(const Shot& shot) {
  const std::optional<uint32_t> id = shot.conditions.frame_id;
  return id ? std::optional(static_cast<uint32_t>(*id - shot.passed_over)) : std::nullopt;
}

}  // namespace

Intrinsics main_intrinsics(const FootageFormat& format, const FocalLengths& focal) {
  if (is_known_preview(format, focal)) return preview_intrinsics(format.road_size.value_or(kUsualRoadSize));
  const bool is_wide = format.camera == RouteCamera::Wide;
  return intrinsics_for(format.video, format.layout.size(), is_wide ? Lens::Wide : Lens::Narrow,
                        is_wide && focal.wide ? focal.wide : focal.main);
}

std::optional<std::string> note_on_camera(const FootageFormat& format, const FocalLengths& focal) {
  if (!is_known_preview(format, focal) || format.road_size) return std::nullopt;
  return "no log names the camera, so qcamera.ts is taken for a comma three's or 3X's; --focal overrides that";
}

Player::Player(Session session, const FocalLengths& focal, bool records_frames)
    : pipeline_(pipeline_of(std::move(session), focal)), focal_(focal), records_frames_(records_frames) {}

Pipeline Player::pipeline() const {
  return std::holds_alternative<Driving>(pipeline_) ? Pipeline::Driving : Pipeline::DriverMonitor;
}

void Player::take(const FootageFormat& format) {
  if (taken_ && *taken_ != described(format)) {
    reject("{} comes with {}, but the footage before it had {}", quoted_path(format.video), described(format), *taken_);
  }
  if (Driving* driving = std::get_if<Driving>(&pipeline_)) {
    intrinsics_ = main_intrinsics(format, focal_);
    const NV12Layout wide = format.wide_layout.value_or(format.layout);
    driving->use_cameras(
        {Lens::Narrow, format.layout, intrinsics_},
        {Lens::Wide, wide,
         format.wide ? intrinsics_for(*format.wide, wide.size(), Lens::Wide, focal_.wide) : intrinsics_});
  } else {
    intrinsics_ = intrinsics_for(format.video, format.layout.size(), Lens::Cabin, focal_.main);
    std::get<DriverMonitor>(pipeline_).use_camera({Lens::Cabin, format.layout, intrinsics_});
  }
  taken_ = described(format);
}

StepStatus Player::step(const Shot& shot) {
  if (shot.follows_gap) forget_history();
  const Conditions& now = shot.conditions;
  Driving* driving = std::get_if<Driving>(&pipeline_);
  const StepStatus status = driving == nullptr ? std::get<DriverMonitor>(pipeline_).step(shot.main, now.calibration)
                                               : driving->step({.road = shot.main,
                                                                .wide = shot.wide,
                                                                .calibration = now.calibration,
                                                                .desire = now.desire,
                                                                .right_hand_drive = now.right_hand_drive,
                                                                .speed = now.speed,
                                                                .lateral_delay = now.lateral_delay,
                                                                .longitudinal_delay = now.longitudinal_delay,
                                                                .frame_id = id_at_the_models_rate(shot)});
  labelled_.reset();
  const auto label = [&](const char* name, int64_t value) {
    if (!labelled_) labelled_ = pipelines_result();
    labelled_->add<int64_t>(name, {1}, DType::I64)[0] = value;
  };
  if (now.frame_id) label("frame_id", *now.frame_id);
  if (records_frames_) label("video_frame", shot.frame);
  return status;
}

const openpilot::Result& Player::result() const { return labelled_ ? *labelled_ : pipelines_result(); }

const openpilot::Result& Player::pipelines_result() const {
  return std::visit([](const auto& pipeline) -> const openpilot::Result& { return pipeline.result(); }, pipeline_);
}

void Player::forget_history() {
  std::visit([](auto& pipeline) { pipeline.reset(); }, pipeline_);
}

void Player::reset() {
  forget_history();
  taken_.reset();
}

}  // namespace camber::replay
