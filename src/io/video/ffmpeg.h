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

  // Whether it has said anything so far that is not harmless.
  bool has_complained() const;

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

// A coded picture.
struct Packet {
  int64_t position = 0;
  bool is_key = false;
};

// In the file's order. Empty if there is no ffprobe.
std::vector<Packet> packets_of(const Descriptor& video);

// ffmpeg's name for the kind of file, such as "mpegts". Empty if there is no ffprobe.
std::string container_of(const Descriptor& video);

// Decodes every picture to find out.
bool has_damage(const Descriptor& video);

// Writes the video stream from its first key frame on, as it is coded, into the same kind of file.
void copy_from_first_key_frame(const Descriptor& video, const Descriptor& copy);

// The frames a second that the headers of a bare H.264, HEVC or MJPEG stream state, if they do.
std::optional<double> rate_of_bare_stream(const Descriptor& stream);

// Of each picture that can be decoded from a bare stream, even if those that it refers to are missing.
std::vector<std::string> checksums_of_hevc_pictures(const Descriptor& stream);

}  // namespace camber
