// Where the planes of an NV12 frame lie in its buffer: rows of Y, then half as many rows of interleaved U and V.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace camber {

using Frame = std::span<const uint8_t>;

struct ImageSize {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const ImageSize&) const = default;
};

// Keeps every coordinate exact in a float, and every offset within an int32.
inline constexpr int64_t kMaxImageExtent = 1 << 15;

struct NV12Padding {
  std::optional<int64_t> stride;     // bytes from row to row, in both planes
  std::optional<int64_t> y_height;   // rows that the Y plane takes up
  std::optional<int64_t> uv_offset;  // where chroma starts, if not straight after those
};

class NV12Layout {
 public:
  // Sizes that are odd or too large, and planes that overlap, are bad input.
  explicit NV12Layout(ImageSize size, const NV12Padding& padding = {});

  // As the camera driver of comma's devices allocates them.
  static NV12Layout comma(ImageSize size);

  // Without padding, but for rows of an even length. Video may have an odd size, and its chroma then rounds up.
  static NV12Layout of_video(ImageSize size);

  ImageSize size() const { return size_; }
  ImageSize chroma_size() const { return {(size_.width + 1) / 2, (size_.height + 1) / 2}; }
  int64_t stride() const { return stride_; }
  int64_t uv_offset() const { return uv_offset_; }
  size_t buffer_bytes() const { return buffer_bytes_; }  // what to allocate for one frame
  size_t end_of_pixels() const { return uv_offset_ + stride_ * (chroma_size().height - 1) + 2 * chroma_size().width; }

  // A layout that was given no stride takes only buffer_bytes(), since a longer buffer suggests padding that it does
  // not know of. Others take any length that reaches the last pixel. Anything else is bad input.
  void check(Frame frame) const;

  // For a frame that comes as an array of bytes. Axes of length 1 aside, it is flat, or has rows of the stride.
  void check_shape(std::span<const int64_t> shape) const;

 private:
  ImageSize size_;
  bool packed_;
  int64_t stride_;
  int64_t uv_offset_ = 0;
  size_t buffer_bytes_ = 0;
};

}  // namespace camber
