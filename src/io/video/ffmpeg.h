// Decodes video with the ffmpeg program, from 4.4 on. It gets the open file, never its name, and may use no protocol
// but `file`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/color_space.h"
#include "base/os/process.h"

namespace camber {

class Ffmpeg {
 public:
  // `video` is a regular file, and outlives this. An ffmpeg that is not installed is a failure of the environment.
  Ffmpeg(const Descriptor& video, unsigned threads);

  // Every frame once, as Y4M. Planar frames keep their samples and their range.
  const Descriptor& output() const { return process_.output(); }

  // Call it before reading each frame, the one past the end included. Gives that frame's timestamp in seconds, if any.
  std::optional<double> await_frame();

  // Call it once, after the output has ended. Says what is wrong with the video, if anything is. An ffmpeg that was
  // stopped from outside, or that lacks something, is a failure of the environment.
  std::optional<std::string> finish();

  // Likewise for a reader that stops after `frames`. Damage that ffmpeg has met beyond those does not count.
  std::optional<std::string> fault_within(int64_t frames) const;

 private:
  const Descriptor* video_;
  Pipe frame_log_;
  StreamingProcess process_;
  int64_t frames_awaited_ = 0;
};

// What a file says about its frames, which ffmpeg's Y4M does not pass on.
struct VideoClaims {
  int64_t frames = 0;                 // zero if unknown
  int64_t reorder_depth = 0;          // how many later frames may be stored before one
  std::optional<ColorMatrix> matrix;  // absent only if there is no ffprobe to ask
};

VideoClaims claims_of(const Descriptor& video);

// The frames a second that the headers of a bare H.264, HEVC or MJPEG stream state, if they do.
std::optional<double> rate_of_bare_stream(const Descriptor& stream);

// Of each picture that can be decoded from a bare stream, even if those that it refers to are missing.
std::vector<std::string> checksums_of_hevc_pictures(const Descriptor& stream);

}  // namespace camber
