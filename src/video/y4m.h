// Reads a YUV4MPEG2 stream of 8-bit 4:2:0 frames. Rejections are worded to follow "cannot read the video ...: ".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "camera/nv12.h"

namespace camber {

class Y4mReader {
 public:
  // Reads the header. Gives nothing if the stream is not Y4M, or has another pixel format. `source` must outlive the
  // reader.
  static std::optional<Y4mReader> open(const Descriptor& source);

  // Always even: an odd frame gains a copy of its last column or row.
  ImageSize size() const { return layout_.size(); }

  // The next frame as packed NV12, valid until the one after; nothing at the end.
  std::optional<Frame> next();

  // About how many frames a stream of this length holds.
  int64_t frames_in(uint64_t bytes) const;

 private:
  Y4mReader(const Descriptor& source, ImageSize size);

  const Descriptor* source_;
  ImageSize stream_size_;
  NV12Layout layout_;
  std::unique_ptr<uint8_t[]> frame_;
  std::unique_ptr<uint8_t[]> chroma_;  // as in the stream: all of U, then all of V
  int64_t frames_read_ = 0;
};

}  // namespace camber
