#include "tools/overlay/recorded_drive.h"

#include <algorithm>
#include <cmath>

#include "openpilot/overlay/heads.h"
#include "openpilot/route/player.h"
#include "tools/diff/units.h"

namespace camber::diff {
namespace {

constexpr const char* kVideoFrame = "video_frame";

// In the colours of the page's key. A's rails are the wider, so both show where they agree.
constexpr std::array kPathStyles = {PathStyle{{40, 155, 255}, 0.1}, PathStyle{{255, 140, 20}, 0.045}};

// A column of whole numbers, at the chosen rows.
std::vector<int64_t> chosen_of(const Rows& rows, const char* name) {
  const Tensor column = rows.file.read(name);
  if (!is_integer(column.dtype()) || column.size() <= rows.chosen.back()) {
    reject("{} in {} must hold one integer for each frame", name, quoted_path(rows.file.path()));
  }
  const std::vector<int64_t> all = column.to_integers();
  std::vector<int64_t> chosen;
  for (const int64_t row : rows.chosen) chosen.push_back(all[row]);
  return chosen;
}

}  // namespace

RecordedDrive::RecordedDrive(DriveRequest request) : request_(std::move(request)) {
  if (const auto& height = request_.camera_height; height && !(std::isfinite(*height) && *height > 0)) {
    reject("--camera-height is a positive number of metres, not {}", *height);
  }
  pair_rows();
  open_footage();
  check_camera();
  find_keys();
  canvas_.emplace(size());
}

void RecordedDrive::pair_rows() {
  for (const Path& path : request_.recordings) {
    if (!recordings_.emplace_back(path).file.has(kPlan))
      reject("{} has no {} to draw", quoted_path(path), in_quotes(kPlan));
  }
  const NpzFile& a = recordings_.front().file;
  const NpzFile& b = recordings_.back().file;
  rows_.emplace(align(a, b, {kPlan}, request_.by_row, report_));
  for (size_t side = 0; Recording & recording : recordings_) {
    recording.rows = &rows(side++);
    require_plan(*recording.rows);
    recording.heads.emplace(*recording.rows);
  }
  if (a.has(kVideoFrame) && b.has(kVideoFrame) &&
      chosen_of(rows_->a, kVideoFrame) != chosen_of(rows_->b, kVideoFrame)) {
    reject("{} and {} took different frames of the video, so they cannot be drawn together", quoted_path(a.path()),
           quoted_path(b.path()));
  }
}

// The recording that says most of the video.
const RecordedDrive::Recording& RecordedDrive::guide() const {
  return *std::ranges::max_element(recordings_, {}, [](const Recording& recording) {
    return std::pair(recording.viewpoint.has_value(), recording.file.has(kVideoFrame));
  });
}

void RecordedDrive::open_footage() {
  const std::vector<Path> segments = replay::segments_of(request_.video);
  const bool with_logs = guide().viewpoint ? guide().viewpoint->has_log : guide().file.has(kFrameIds);
  const std::vector<replay::Clip> clips = segments.empty()
                                              ? std::vector{replay::Clip{request_.video}}
                                              : replay::route_of(segments, Pipeline::Driving, with_logs).clips;
  std::vector<Path> inputs = request_.recordings;
  for (const replay::Clip& clip : clips) std::ranges::copy(clip.files(), std::back_inserter(inputs));
  check_output_path(request_.output, inputs);

  replay::FootageOptions options = {.sampling = {}, .ask_for_claims = true};
  if (guide().file.has(kVideoFrame)) {
    key_ = Key::VideoFrame;
    keys_ = chosen_of(*guide().rows, kVideoFrame);
    options.sampling.frame_limit = std::clamp<int64_t>(std::ranges::max(keys_), 0, INT32_MAX) + 1;
  }
  footage_.emplace(clips, options);
}

void RecordedDrive::check_camera() {
  const replay::FootageFormat& format = footage_->format();
  for (const Recording& recording : recordings_) {
    if (!recording.viewpoint || recording.viewpoint->size == size()) continue;
    reject("{} was made from frames of {}x{}, but those of {} are {}x{}", quoted_path(recording.file.path()),
           recording.viewpoint->size.width, recording.viewpoint->size.height, quoted_path(format.video), size().width,
           size().height);
  }
  const std::optional<Viewpoint>& known = guide().viewpoint;
  intrinsics_ = known && !request_.focal ? known->intrinsics : main_intrinsics(format, {request_.focal});
  camera_height_ =
      request_.camera_height.value_or(known ? known->height : format.camera_height.value_or(kUsualCameraHeight));
  if (!known && !request_.calibration && !format.has_log && std::ranges::count(format.quantities, "pitch") == 0) {
    request_.note(formatted("{} does not say how the camera was mounted, so that is taken to be 0,0,0; see --calib",
                            quoted_path(guide().file.path())));
  }
}

void RecordedDrive::find_keys() {
  if (key_ == Key::VideoFrame) return;
  const bool wants_ids = guide().viewpoint ? guide().viewpoint->has_logged_ids : guide().file.has(kFrameIds);
  const bool has_ids = footage_->format().has_logged_ids;
  if (wants_ids && !has_ids && guide().viewpoint) {
    reject("{} was made from a route with its logs, which {} lacks", quoted_path(guide().file.path()),
           quoted_path(request_.video));
  }
  key_ = wants_ids && has_ids ? Key::LoggedId : Key::Order;
  keys_ = key_ == Key::LoggedId ? chosen_of(*guide().rows, kFrameIds) : guide().rows->chosen;
}

const replay::Shot& RecordedDrive::shot_of(int64_t index) {
  const auto is_found = [&] {
    if (key_ == Key::LoggedId) return shot_->conditions.frame_id == keys_[index];
    return keys_[index] == (key_ == Key::VideoFrame ? shot_->frame : shots_ - 1);
  };
  while (shot_ == nullptr || !is_found()) {
    shot_ = footage_->next();
    ++shots_;
    if (shot_ != nullptr) continue;
    reject("{} has no frame {}, so it is not the video of {}", quoted_path(request_.video), keys_[index],
           quoted_path(guide().file.path()));
  }
  return *shot_;
}

Calibration RecordedDrive::calibration_of(const Recording& recording, int64_t index, const replay::Shot& shot) const {
  if (request_.calibration) return *request_.calibration;
  const Recording& source = recording.viewpoint || footage_->format().has_log ? recording : guide();
  return source.viewpoint ? source.viewpoint->calibration.at(source.rows->chosen[index]) : shot.conditions.calibration;
}

const Canvas& RecordedDrive::draw(int64_t index) {
  const replay::Shot& shot = shot_of(index);
  const replay::FootageFormat& format = footage_->format();
  warp_rgb(shot.main, format.layout, {{.size = size(), .channels_last = true}, format.colors}, canvas_->pixels());
  for (size_t side = 0; Recording & recording : recordings_) {
    const bool has_own_lens = recording.viewpoint && !request_.focal;
    const Projection projection(has_own_lens ? recording.viewpoint->intrinsics : intrinsics_,
                                calibration_of(recording, index, shot));
    const openpilot::Result& heads = recording.heads->at(index);
    if (recordings_.size() == 1) {
      draw_heads(heads, projection, camera_height_, *canvas_);
    } else {
      draw_path_outline(heads, projection, camera_height_, kPathStyles.at(side++), *canvas_);
    }
  }
  return *canvas_;
}

}  // namespace camber::diff
