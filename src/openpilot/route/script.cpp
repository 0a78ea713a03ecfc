#include "openpilot/route/script.h"

namespace camber::replay {
namespace {

void apply(const KnownConditions& known, Conditions& conditions) {
  conditions.calibration = known.calibration.value_or(conditions.calibration);
  conditions.speed = known.speed ? known.speed : conditions.speed;
  conditions.desire = known.desire.value_or(conditions.desire);
  conditions.right_hand_drive = known.right_hand_drive.value_or(conditions.right_hand_drive);
  conditions.lateral_delay = known.lateral_delay.value_or(known.steering_delay.value_or(conditions.lateral_delay));
  conditions.longitudinal_delay = known.longitudinal_delay.value_or(conditions.longitudinal_delay);
}

}  // namespace

Script::Script(const FootageOptions& options) : options_(options) {
  if (options.data) data_.emplace(*options.data);
}

void Script::check(std::span<const Clip> clips) const {
  Conditions conditions = row_;
  std::optional<FrameData> first;
  const auto check_file = [&](const Path& path) {
    FrameData data(path);
    if (!first) first.emplace(path);
    if (data.given() != first->given()) {
      reject("{} gives {}, but {} gives {}", quoted_path(path), joined(data.given()), quoted_path(first->path()),
             joined(first->given()));
    }
    while (data.read(conditions)) {
    }
  };
  if (options_.data) check_file(*options_.data);
  for (const Clip& clip : clips) {
    if (clip.data && !options_.data) check_file(*clip.data);
  }
}

void Script::begin_clip(const Clip& clip, std::optional<SegmentLog> log) {
  if (options_.data && clip.follows_gap) {
    reject("frames are left out before {}, so its rows in {} are unknown; give each segment a frames.csv",
           quoted_path(clip.video), quoted_path(*options_.data));
  }
  if (!options_.data) data_.reset();
  if (!options_.data && clip.data) data_.emplace(*clip.data);
  log_ = std::move(log);
  clip_start_ = frames_read_;
}

void Script::annotate(Picture& picture) {
  Conditions logged;
  if (log_) log_->advance(logged_, moment_of(picture));
  apply(logged_, logged);
  apply(options_.given, logged);

  int64_t passing_desire = 0;  // one that comes and goes between two steps still reaches the second
  for (; frames_read_ <= picture.frame; ++frames_read_) {
    read_frame(frames_read_, logged);
    if (row_.desire != 0 && row_.desire != last_desire_) passing_desire = row_.desire;
  }
  picture.conditions = row_;
  if (row_.desire == 0) picture.conditions.desire = passing_desire;
  if (picture.index && !data_gives("frame_id")) picture.conditions.frame_id = picture.index->id;
  last_desire_ = picture.conditions.desire;
}

// Without an index, the video is taken to start with the log.
FrameIndex Script::moment_of(const Picture& picture) const {
  if (picture.index) return *picture.index;
  const Log& log = log_->own();
  const int64_t frame = picture.frame - clip_start_;
  return {.id = static_cast<uint32_t>(frame + (log.steps.empty() ? 0 : log.steps.front().frame_id)),
          .ready = log.first_time + static_cast<int64_t>(static_cast<double>(frame) * openpilot::kStepSeconds * 1e9)};
}

void Script::read_frame(int64_t frame, Conditions& conditions) {
  if (const auto change = options_.desires.find(frame); change != options_.desires.end()) {
    given_desire_ = change->second;
  }
  conditions.desire = given_desire_.value_or(conditions.desire);
  conditions.frame_id = data_gives("frame_id") ? row_.frame_id : std::nullopt;
  if (data_ && !data_->read(conditions)) {
    reject("{} ends after {} rows and the video does not; --frames {} replays those", quoted_path(data_->path()),
           data_->rows_read(), frame);
  }
  row_ = conditions;
}

void Script::end_clip(const Sampler& main, bool is_last) {
  // No step has taken these, but each has its row.
  for (Conditions unused; frames_read_ < main.frames_read() && !main.is_at_limit(); ++frames_read_) {
    read_frame(frames_read_, unused);
  }
  if (data_ && !main.is_at_limit() && !main.video().is_cut_off() && (is_last || !options_.data)) require_no_more_rows();
  const auto late = options_.desires.lower_bound(main.frames_read());
  if (late == options_.desires.end() || !(is_last || main.is_at_limit())) return;
  reject("--desire names frame {}, but {} 0 to {}", late->first,
         main.is_at_limit() ? "--frames plays only" : "the video's frames are", main.frames_read() - 1);
}

void Script::require_no_more_rows() {
  const int64_t frames = data_->rows_read();
  for (Conditions unused = row_; data_->read(unused);) {
  }
  if (data_->rows_read() == frames) return;
  reject("{} has {} rows, but the video has {} frames, so they may be out of step", quoted_path(data_->path()),
         data_->rows_read(), frames);
}

std::vector<std::string_view> Script::unknowns() const {
  std::vector<std::string_view> names;
  if (!logged_.calibration && !options_.given.calibration && !data_gives("pitch")) names.emplace_back("calibration");
  if (!logged_.speed && !options_.given.speed && !data_gives("speed")) names.emplace_back("speed");
  return names;
}

}  // namespace camber::replay
