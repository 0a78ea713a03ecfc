#include "base/nv12.h"

#include <algorithm>

#include "base/shape.h"

namespace camber {
namespace {

FrameLayout padded(ImageSize size, const NV12Padding& padding) {
  const std::span<const int64_t> strides(padding.stride ? &*padding.stride : nullptr, padding.stride ? 1 : 0);
  const int64_t stride = FrameLayout(size, PixelFormat::Nv12, strides).stride();
  const int64_t y_height = padding.y_height.value_or(size.height);
  if (y_height < size.height) reject("a y_height of {} is less than the frame's height, {}", y_height, size.height);
  const int64_t y_bytes = checked_multiply(stride, y_height);
  const int64_t uv_offset = padding.uv_offset.value_or(y_bytes);
  if (uv_offset < y_bytes) reject("a uv_offset of {} lies inside the Y plane, which ends at {}", uv_offset, y_bytes);
  return {size, PixelFormat::Nv12, strides, std::array<int64_t, 2>{0, uv_offset}};
}

}  // namespace

NV12Layout::NV12Layout(ImageSize size, const NV12Padding& padding) : FrameLayout(padded(size, padding)) {}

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

}  // namespace camber
