// A video file as a sequence of NV12 frames: Y4M directly, and anything else through ffmpeg.
#pragma once

#include <cstdint>
#include <future>
#include <optional>

#include "base/files.h"
#include "io/video/bare_stream.h"
#include "io/video/ffmpeg.h"
#include "io/video/hevc_ending.h"
#include "io/video/y4m.h"

namespace camber {

struct Decoding {
  unsigned threads = 1;
  bool may_stop_early = false;
  bool may_be_cut_off = false;  // then bare HEVC and MPEG-TS end with their last whole picture
};

// A wrong, empty, cut-off or damaged video is bad input, found when it is opened or when read() comes to the fault.
// One that begins between key frames is read from the first.
class Video {
 public:
  // Y4M may come through a pipe.
  Video(Path path, const Decoding& decoding);
  Video(const Video&) = delete;
  Video& operator=(const Video&) = delete;

  const Path& path() const { return path_; }

  // False only for one that may be cut off and is, in its first picture. Nothing below may be called then.
  bool has_frames() const { return reader_.has_value(); }
  bool is_cut_off() const { return whole_frames_.has_value(); }
  int64_t frames_before_key() const { return frames_before_key_; }  // which are left out

  // Without decoding them. Nothing for Y4M, or if there is no ffprobe.
  std::optional<int64_t> count_frames() const;

  const NV12Layout& layout() const { return reader_->layout(); }
  bool is_full_range() const { return reader_->header().full_range; }

  // Its count of frames is good enough for a progress bar.
  VideoClaims claims() const;

  std::optional<BareStream> bare_stream() const { return bare_stream_; }

  // The frames a second that a file with no timestamps states, if it does. For a bare stream this runs ffmpeg.
  std::optional<double> stated_rate() const;

  // The timestamp in seconds of the frame that is read next. Nothing at the end, or in a file with none.
  std::optional<double> next_timestamp();

  // Writes the next frame in layout(). At the end it writes nothing and returns false, and must not be called again.
  bool read(std::span<uint8_t> frame);
  int64_t frames_read() const { return frames_read_; }

  // In place of reading on to the end. ffmpeg hides some damage, which is found in the frames so far only now.
  void stop();

 private:
  void open();
  void open_with_ffmpeg();
  void skip_to_first_key_frame();
  void keep_only(const WholePart& whole);
  bool read_frame(std::span<uint8_t> frame);
  void await_frame();
  void check_ffmpeg();
  template <class Read>
  auto naming_the_file(const Read& read);

  Path path_;
  Decoding decoding_;
  Descriptor file_;
  std::optional<BareStream> bare_stream_;
  std::optional<Ffmpeg> ffmpeg_;
  bool has_awaited_frame_ = false;
  std::optional<double> next_timestamp_;
  std::optional<Y4mReader> reader_;
  std::future<std::optional<WholePart>> hidden_cut_;  // which ffmpeg does not report
  std::optional<int64_t> whole_frames_;               // of a video that is cut off
  int64_t frames_before_key_ = 0;
  uint64_t file_bytes_ = 0;
  int64_t frames_read_ = 0;
};

}  // namespace camber
