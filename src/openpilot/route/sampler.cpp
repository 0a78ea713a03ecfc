#include "openpilot/route/sampler.h"

#include <algorithm>
#include <array>

#include "openpilot/step/action.h"

namespace camber::replay {
namespace {

// In seconds. Timestamps are rounded: to microseconds by ffmpeg, and to milliseconds in some files.
constexpr double kTieWithin = 1e-5;
constexpr double kEndWithin = 2e-3;
constexpr double kLongestGap = 60;

// As on the device, or behind the route's name as in a download.
bool is_route_camera(const Path& file) {
  constexpr std::array<std::string_view, 3> kCameras = {"fcamera", "ecamera", "dcamera"};
  const std::string stem = file.stem().string();
  return std::ranges::count(kCameras, stem.substr(stem.find_last_of("-_. ") + 1)) > 0;
}

// openpilot's cameras run at the models' rate, but their files do not say so. A tool that rewrites one makes up a rate.
std::optional<double> rate_of(const Video& video) {
  constexpr double kRouteRate = 1 / openpilot::kStepSeconds;
  if (video.bare_stream() != BareStream::Hevc) return video.stated_rate();
  return is_route_camera(video.path()) ? kRouteRate : video.stated_rate().value_or(kRouteRate);
}

}  // namespace

void Sampler::play(std::unique_ptr<Video> video, bool is_last) {
  video_ = std::move(video);
  rate_ = sampling_.rate || !sampling_.step_seconds ? sampling_.rate : rate_of(*video_);
  is_last_ = is_last;
  has_ended_ = false;
}

bool Sampler::take(std::span<uint8_t> frame) {
  const int64_t frames_before = frames_read_;
  while (!has_ended_ && needs_next_frame()) {
    if (is_at_limit()) return false;
    has_ended_ = !read(frame);
  }
  if (has_ended_ && !last_frame_lasts()) return false;
  if (frames_read_ == frames_before) std::ranges::copy(last_taken_, frame.begin());
  last_taken_ = frame;
  ++steps_;
  return true;
}

void Sampler::stop() {
  if (!std::exchange(has_ended_, true)) video_->stop();
}

std::optional<double> Sampler::next_time() {
  if (rate_) return static_cast<double>(frames_read_) / *rate_;
  const std::optional<double> timestamp = video_->next_timestamp();
  if (frames_read_ == 0) first_timestamp_ = timestamp.value_or(0);
  return timestamp ? std::optional(*timestamp - first_timestamp_) : std::nullopt;
}

// A tie goes to the earlier frame.
bool Sampler::needs_next_frame() {
  if (!sampling_.step_seconds) return frames_read_ == steps_;
  if (frames_read_ == 0) return true;
  if (step_time() <= time_ + kTieWithin) return false;
  const std::optional<double> next = next_time();
  return !next || (time_ + *next) / 2 + kTieWithin < step_time();
}

bool Sampler::read(std::span<uint8_t> frame) {
  const std::optional<double> time = sampling_.step_seconds ? next_time() : std::nullopt;
  if (!video_->read(frame)) return false;
  if (frames_read_++ == 0 || !sampling_.step_seconds) return true;

  const auto refuse = [&](const std::string& fault) {
    reject("{} {}; give its frames a second with --fps", in_quotes(video_->path().string()), fault);
  };
  if (!time) refuse("does not say when its frames were taken");
  const double interval = time.value_or(0) - time_;
  if (interval < -*sampling_.step_seconds || interval > kLongestGap) {
    refuse(formatted("has times that jump by {:.4g} s at frame {}", interval, video_->frames_read() - 1));
  }
  interval_ = std::max(interval, 0.0);
  time_ += interval_;
  return true;
}

// Whether the very last frame still shows at this step. It lasts as long as the others do.
bool Sampler::last_frame_lasts() const {
  if (!is_last_ || !sampling_.step_seconds) return false;
  const double mean_interval = time_ / static_cast<double>(std::max<int64_t>(frames_read_ - 1, 1));
  return step_time() < time_ + (rate_ ? 1 / *rate_ : std::min(interval_, mean_interval)) - kEndWithin;
}

}  // namespace camber::replay
