// NV12, which comma's cameras and camber's video readers give: rows of Y, then half as many of interleaved U and V.
#pragma once

#include <optional>

#include "base/frame_layout.h"

namespace camber {

struct NV12Padding {
  std::optional<int64_t> stride;     // bytes from row to row, in both planes
  std::optional<int64_t> y_height;   // rows that the Y plane takes up
  std::optional<int64_t> uv_offset;  // where chroma starts, if not straight after those
};

class NV12Layout : public FrameLayout {
 public:
  explicit NV12Layout(ImageSize size, const NV12Padding& padding = {});

  // As the camera driver of comma's devices allocates them.
  static NV12Layout comma(ImageSize size);

  // Without padding, but for rows of an even length. Video may have an odd size, and its chroma then rounds up.
  static NV12Layout of_video(ImageSize size);

  ImageSize chroma_size() const { return {(size_.width + 1) / 2, (size_.height + 1) / 2}; }
  int64_t uv_offset() const { return offset(1); }
};

}  // namespace camber
