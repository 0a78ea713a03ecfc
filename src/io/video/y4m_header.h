// What the first line of a YUV4MPEG2 stream says about its frames.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/nv12.h"
#include "base/shape.h"

namespace camber {

struct Y4mHeader {
  ImageSize size;
  ImageSize chroma_step = {2, 2};  // pixels to a chroma sample
  int planes = 3;                  // 1 is grey, and the fourth is alpha
  int depth = 8;                   // samples of more bits take two bytes, the low one first
  bool full_range = false;
  std::optional<double> frames_per_second;

  ImageSize chroma_size() const {
    return {divide_up(size.width, chroma_step.width), divide_up(size.height, chroma_step.height)};
  }
  int64_t frame_samples() const;
  int64_t frame_bytes() const { return frame_samples() * (depth > 8 ? 2 : 1); }
};

// `fields` is what follows the magic word.
Y4mHeader parse_y4m_header(const std::string& fields);

}  // namespace camber
