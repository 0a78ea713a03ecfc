// Reads a YUV4MPEG2 stream. Rejections are worded to follow "cannot read the video ...: ".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/nv12.h"
#include "base/os/descriptor.h"
#include "io/video/y4m_header.h"

namespace camber {

class Y4mReader {
 public:
  // Reads the header. Gives nothing if the stream does not start like Y4M. `source` must outlive the reader.
  static std::optional<Y4mReader> open(const Descriptor& source);

  const Y4mHeader& header() const { return header_; }
  const NV12Layout& layout() const { return layout_; }

  // Writes the next frame in layout(), or returns false at the end. 8-bit 4:2:0 keeps its bytes. Finer chroma is
  // averaged, and deeper samples are rounded.
  bool read(std::span<uint8_t> frame);

  // About how many frames a stream of this length holds.
  int64_t frames_in(uint64_t bytes) const;

 private:
  Y4mReader(const Descriptor& source, const Y4mHeader& header);

  void narrow_samples();
  void interleave_chroma(uint8_t* chroma) const;

  const Descriptor* source_;
  Y4mHeader header_;
  NV12Layout layout_;
  std::unique_ptr<uint8_t[]> planes_;  // as in the stream
  int64_t frames_read_ = 0;
};

}  // namespace camber
