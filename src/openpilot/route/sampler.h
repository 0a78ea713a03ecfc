// Chooses the frame of one camera that each step sees.
#pragma once

#include <memory>

#include "io/video/video.h"

namespace camber::replay {

struct Sampling {
  std::optional<double> step_seconds;  // each step takes the frame nearest in time; without it, the next frame
  std::optional<double> rate;          // of the frames, in place of what their files say
  std::optional<int64_t> frame_limit;
};

class Sampler {
 public:
  explicit Sampler(const Sampling& sampling) : sampling_(sampling) {}

  // The frames of `video` follow those of the one before, which has ended.
  void play(std::unique_ptr<Video> video, bool is_last);

  Video& video() const { return *video_; }
  int64_t frames_read() const { return frames_read_; }  // of all the videos; a step sees the last of them
  bool is_at_limit() const { return frames_read_ == sampling_.frame_limit; }

  // Writes the next step's frame, or returns false if this video has none for it. The buffer of the call before must
  // be another, and as that call left it.
  bool take(std::span<uint8_t> frame);

  // Ends the video here, unless it has ended.
  void stop();

 private:
  std::optional<double> next_time();
  bool needs_next_frame();
  bool read(std::span<uint8_t> frame);
  bool last_frame_lasts() const;
  double step_time() const { return static_cast<double>(steps_) * sampling_.step_seconds.value_or(0); }

  Sampling sampling_;
  std::unique_ptr<Video> video_;
  std::optional<double> rate_;  // if the video's times follow from one
  bool is_last_ = false;
  bool has_ended_ = false;
  int64_t steps_ = 0;
  int64_t frames_read_ = 0;
  double first_timestamp_ = 0;
  double time_ = 0;      // of the last frame read, from the first
  double interval_ = 0;  // between that and the one before
  Frame last_taken_;
};

}  // namespace camber::replay
