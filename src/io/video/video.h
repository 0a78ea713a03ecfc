// A video file as a sequence of NV12 frames: Y4M directly, and anything else through ffmpeg.
#pragma once

#include <cstdint>
#include <future>
#include <optional>

#include "base/files.h"
#include "io/video/ffmpeg.h"
#include "io/video/y4m.h"

namespace camber {

// A wrong, empty, cut-off or damaged video is bad input, found when it is opened or when read() comes to the fault.
class Video {
 public:
  // Y4M may come through a pipe.
  Video(Path path, const Decoding& decoding);
  Video(const Video&) = delete;
  Video& operator=(const Video&) = delete;

  const Path& path() const { return path_; }
  const NV12Layout& layout() const { return reader_->layout(); }
  bool is_full_range() const { return reader_->header().full_range; }

  // Its count of frames is good enough for a progress bar.
  VideoClaims claims() const;

  // Writes the next frame in layout(). Returns false at the end, after which it must not be called again.
  bool read(std::span<uint8_t> frame);

 private:
  void open();
  void open_with_ffmpeg();
  bool read_frame(std::span<uint8_t> frame);
  void check_ffmpeg();
  template <class Read>
  auto naming_the_file(const Read& read);

  Path path_;
  Decoding decoding_;
  Descriptor file_;
  std::optional<Ffmpeg> ffmpeg_;
  std::optional<Y4mReader> reader_;
  std::future<bool> is_cut_off_;  // in a way that ffmpeg hides
  uint64_t file_bytes_ = 0;
  int64_t frames_read_ = 0;
};

}  // namespace camber
