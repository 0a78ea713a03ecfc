// A camera frame's pixel format, and where its planes lie.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace camber {

using Frame = std::span<const uint8_t>;

struct ImageSize {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const ImageSize&) const = default;
};

// Keeps every coordinate exact in a float, and every offset within an int32.
inline constexpr int64_t kMaxImageExtent = 1 << 15;
inline constexpr int kMaxPlanes = 3;

enum class PixelFormat : uint8_t { Nv12, Nv21, I420, Yuyv, Uyvy, Rgb, Bgr, Gray };

// Where Y, U or V lies, or R, G or B, or grey.
struct Component {
  int plane = 0;
  int offset = 0;   // of its first sample in a row
  int step = 1;     // bytes from sample to sample
  int x_shift = 0;  // 1 where a sample serves two columns
  int y_shift = 0;
};

struct FormatFacts {
  std::string_view name;
  bool is_yuv;
  int plane_count;
  int component_count;
  std::array<Component, 3> components;
};

const FormatFacts& facts_of(PixelFormat format);

// One buffer that holds all of a frame's planes, or a buffer for each.
struct FrameBuffers {
  FrameBuffers() = default;
  template <std::convertible_to<Frame> Bytes>
  FrameBuffers(const Bytes& whole) : buffers{Frame(whole)} {}

  std::array<Frame, kMaxPlanes> buffers;
  int count = 1;
};

class FrameLayout {
 public:
  // There is a stride for each plane, or one that the others follow from, or none for rows without padding. Without
  // `offsets`, each plane follows the one before. A size that halved chroma does not divide, and planes that overlap,
  // are bad input.
  FrameLayout(ImageSize size, PixelFormat format, std::span<const int64_t> strides = {},
              std::span<const int64_t> offsets = {});

  ImageSize size() const { return size_; }
  PixelFormat format() const { return format_; }
  const FormatFacts& facts() const { return facts_of(format_); }
  int64_t stride(int plane = 0) const { return strides_.at(plane); }
  int64_t offset(int plane) const { return offsets_.at(plane); }
  int64_t rows(int plane) const;
  int64_t row_bytes(int plane) const;  // without the padding
  size_t plane_bytes(int plane) const { return stride(plane) * (rows(plane) - 1) + row_bytes(plane); }
  size_t end_of_pixels() const;
  size_t buffer_bytes() const { return buffer_bytes_; }  // what to allocate for one frame

  // A layout that was given no stride takes only exact lengths, since a longer buffer suggests padding that it does
  // not know of. Others take any length that reaches the last pixel. Anything else is bad input.
  void check(const FrameBuffers& frame) const;

  // For a buffer that comes as an array of bytes, and starts with that plane. Axes of length 1 aside, it is flat, or
  // has rows of the stride, which may be divided into pixels.
  void check_shape(std::span<const int64_t> shape, int plane = 0) const;

  const uint8_t* start_of(const FrameBuffers& frame, int plane) const {
    return frame.count == 1 ? frame.buffers[0].data() + offset(plane) : frame.buffers.at(plane).data();
  }

 protected:
  ImageSize size_;
  size_t buffer_bytes_ = 0;

 private:
  const Component& first_in(int plane) const;
  void set_strides(std::span<const int64_t> strides);
  void set_offsets(std::span<const int64_t> offsets);
  void check_planes(const FrameBuffers& frame) const;

  PixelFormat format_;
  bool packed_;
  std::array<int64_t, kMaxPlanes> strides_ = {};
  std::array<int64_t, kMaxPlanes> offsets_ = {};
};

}  // namespace camber
