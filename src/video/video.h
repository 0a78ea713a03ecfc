// A video file as a sequence of NV12 frames: Y4M directly, and anything else through ffmpeg.
#pragma once

#include <cstdint>
#include <optional>

#include "base/files.h"
#include "video/ffmpeg.h"
#include "video/y4m.h"

namespace camber {

// A wrong, empty, cut-off or damaged video is bad input, found when it is opened or when next() comes to the fault.
class Video {
 public:
  // Ends after `frame_limit` frames at the latest. Y4M may come through a pipe.
  explicit Video(Path path, std::optional<int64_t> frame_limit = std::nullopt);
  Video(const Video&) = delete;
  Video& operator=(const Video&) = delete;

  const Path& path() const { return path_; }
  const NV12Layout& layout() const { return reader_->layout(); }
  ColorSpace colors() const { return {claims_.matrix, reader_->header().full_range}; }
  std::optional<double> frames_per_second() const { return claims_.frames_per_second; }

  // Good enough for a progress bar; zero if unknown.
  int64_t expected_frames() const { return claims_.frames; }

  // Valid until the next call. Gives nothing at the end, after which it must not be called again.
  std::optional<Frame> next();

 private:
  void open();
  void open_with_ffmpeg();
  std::optional<Frame> read_frame();
  void check_ffmpeg();
  template <class Read>
  auto naming_the_file(const Read& read);

  Path path_;
  std::optional<int64_t> frame_limit_;
  Descriptor file_;
  std::optional<Ffmpeg> ffmpeg_;
  std::optional<Y4mReader> reader_;
  VideoClaims claims_;
  int64_t frames_read_ = 0;
};

}  // namespace camber
