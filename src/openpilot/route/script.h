// Each frame's conditions. The log gives them, the user's flags override the log, and frame data overrides both.
#pragma once

#include "openpilot/route/footage.h"
#include "openpilot/route/frame_data.h"
#include "openpilot/route/track.h"

namespace camber::replay {

class Script {
 public:
  explicit Script(const FootageOptions& options);

  // Reads all the frame data of clips that are to come, so that no replay ends on a slip in its last row.
  void check(std::span<const Clip> clips) const;

  void begin_clip(const Clip& clip, std::optional<SegmentLog> log);

  // Call it for every picture of the main video, in order.
  void annotate(Picture& picture);

  // After a video that ended by itself, all rows must have been used, unless it was cut off.
  void end_clip(const Sampler& main, bool is_last);

  // Forgets what earlier logs have said.
  void restart() { logged_ = {}; }

  const FrameData* data() const { return data_ ? &*data_ : nullptr; }
  const SegmentLog* log() const { return log_ ? &*log_ : nullptr; }

  // In words, what neither the logs so far nor the user has given.
  std::vector<std::string_view> unknowns() const;

 private:
  bool data_gives(std::string_view quantity) const { return data_ && data_->given().contains(quantity); }
  FrameIndex moment_of(const Picture& picture) const;
  void read_frame(int64_t frame, Conditions& conditions);
  void require_no_more_rows();

  const FootageOptions& options_;
  std::optional<FrameData> data_;
  std::optional<SegmentLog> log_;
  KnownConditions logged_;
  Conditions row_;  // the last that was read
  std::optional<int64_t> given_desire_;
  int64_t frames_read_ = 0;
  int64_t clip_start_ = 0;
  int64_t last_desire_ = 0;
};

}  // namespace camber::replay
