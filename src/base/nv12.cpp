#include "base/nv12.h"

#include <algorithm>
#include <limits>

#include "base/shape.h"

namespace camber {

NV12Layout::NV12Layout(ImageSize size, const NV12Padding& padding)
    : size_(size), packed_(!padding.stride), stride_(padding.stride.value_or(size.width)) {
  const auto [width, height] = size;
  if (std::min(width, height) < 2 || std::max(width, height) > kMaxImageExtent || width % 2 != 0 || height % 2 != 0) {
    reject("a 4:2:0 frame's width and height are even, from 2 to {}, not {}x{}", kMaxImageExtent, width, height);
  }
  if (stride_ < width) reject("a stride of {} is less than the frame's width, {}", stride_, width);
  const int64_t y_height = padding.y_height.value_or(height);
  if (y_height < height) reject("a y_height of {} is less than the frame's height, {}", y_height, height);

  const int64_t y_bytes = checked_multiply(stride_, y_height);
  uv_offset_ = padding.uv_offset.value_or(y_bytes);
  if (uv_offset_ < y_bytes) reject("a uv_offset of {} lies inside the Y plane, which ends at {}", uv_offset_, y_bytes);
  buffer_bytes_ = checked_add(uv_offset_, stride_ * (height / 2));
  if (buffer_bytes_ > std::numeric_limits<int32_t>::max()) {
    reject("a frame of {} bytes is too large; the limit is 2 GiB", buffer_bytes_);
  }
}

NV12Layout NV12Layout::comma(ImageSize size) {
  const auto [width, height] = NV12Layout(size).size();  // checked before any arithmetic
  const int64_t stride = round_up(width, 128);
  const int64_t y_height = round_up(height, 32);
  NV12Layout layout(size, {stride, y_height});

  // The video encoder wants room for its own data after the planes.
  const int64_t planes = stride * (y_height + round_up(height / 2, 16));
  const int64_t with_slack = round_up(planes + 4096 + std::max<int64_t>(16384, 8 * stride), 4096);
  layout.buffer_bytes_ = round_up(with_slack + 512 * round_up(width, 512), 4096);
  return layout;
}

NV12Layout NV12Layout::of_video(ImageSize size) {
  const auto [width, height] = size;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageExtent) {
    reject("a frame's width and height are from 1 to {}, not {}x{}", kMaxImageExtent, width, height);
  }
  NV12Layout layout({round_up(width, 2), round_up(height, 2)});
  layout.size_ = size;
  return layout;
}

void NV12Layout::check(Frame frame) const {
  const auto [width, height] = size_;
  if (packed_ && frame.size() != buffer_bytes_) {
    // A stride would make such a picture pass, so none is suggested.
    const auto pixels = static_cast<size_t>(width * height);
    const bool is_picture = frame.size() == 2 * pixels || frame.size() == 3 * pixels || frame.size() == 4 * pixels;
    const char* advice = is_picture ? "; that is the size of YUYV, RGB or RGBA pixels, so convert them to NV12"
                         : frame.size() > buffer_bytes_ ? "; if its rows are padded, give the layout their stride"
                                                        : "";
    reject("a packed {}x{} NV12 frame has {} bytes, not {}{}", width, height, buffer_bytes_, frame.size(), advice);
  }
  const size_t needed = end_of_pixels();
  if (frame.size() < needed) {
    reject("a {}x{} NV12 frame with a stride of {} and chroma at {} needs at least {} bytes, not {}", width, height,
           stride_, uv_offset_, needed, frame.size());
  }
}

void NV12Layout::check_shape(std::span<const int64_t> shape) const {
  const auto is_real = [](int64_t length) { return length != 1; };
  const auto rank = std::ranges::count_if(shape, is_real);
  if (rank <= 1 || (rank == 2 && *std::find_if(shape.rbegin(), shape.rend(), is_real) == stride_)) return;
  reject(
      "an array of the shape {} is no {}x{} NV12 frame, which is flat or has rows of {} bytes: first Y, and then U "
      "and V{}",
      to_string(Shape(shape.begin(), shape.end())), size_.width, size_.height, stride_,
      rank > 2 ? "; convert an RGB or BGR picture to NV12 first" : "");
}

}  // namespace camber
