// Decodes video with the ffmpeg program. It gets the open file, never its name, and may use no protocol but `file`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/process.h"
#include "camera/rgb.h"

namespace camber {

struct Decoding {
  std::optional<int64_t> frame_limit;  // the video ends there at the latest
  unsigned threads = 1;
};

class Ffmpeg {
 public:
  // `video` is a regular file. An ffmpeg that is not installed is a failure of the environment.
  Ffmpeg(const Descriptor& video, const Decoding& decoding);

  // Every frame once, as 8-bit 4:2:0 Y4M. Frames that are stored that way keep their bytes.
  const Descriptor& output() const { return process_.output(); }

  // Call it once, after the output has ended. Says what is wrong with the video, if anything is. An ffmpeg that was
  // stopped from outside is a failure of the environment.
  std::optional<std::string> finish();

 private:
  StreamingProcess process_;
};

// What a file says about its frames, which ffmpeg's Y4M does not pass on.
struct VideoClaims {
  int64_t frames = 0;  // zero if unknown
  std::optional<double> frames_per_second;
  ColorMatrix matrix = ColorMatrix::Bt601;
};

// With no ffprobe to ask, nothing is known.
VideoClaims claims_of(const Descriptor& video);

// Of each picture that can be decoded from a bare stream, even if those that it refers to are missing.
std::vector<std::string> checksums_of_hevc_pictures(const Descriptor& stream);

}  // namespace camber
