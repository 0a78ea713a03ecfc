#include "base/frame_layout.h"

#include <algorithm>
#include <limits>

#include "base/shape.h"

namespace camber {
namespace {

// In the order of PixelFormat.
constexpr std::array<FormatFacts, 8> kFormats = {{
    {"NV12", true, 2, 3, {{{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}}},
    {"NV21", true, 2, 3, {{{0, 0, 1}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}}},
    {"I420", true, 3, 3, {{{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}}},
    {"YUYV", true, 1, 3, {{{0, 0, 2}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}}},
    {"UYVY", true, 1, 3, {{{0, 1, 2}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}}}},
    {"RGB", false, 1, 3, {{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}}},
    {"BGR", false, 1, 3, {{{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}}},
    {"grey", false, 1, 1, {}},
}};

}  // namespace

const FormatFacts& facts_of(PixelFormat format) { return kFormats.at(static_cast<size_t>(format)); }

FrameLayout::FrameLayout(ImageSize size, PixelFormat format, std::span<const int64_t> strides,
                         std::span<const int64_t> offsets)
    : size_(size), format_(format), packed_(strides.empty()) {
  const auto [width, height] = size;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageExtent) {
    reject("a frame's width and height are from 1 to {}, not {}x{}", kMaxImageExtent, width, height);
  }
  const Component& chroma = facts().components[1];
  if (width % (1 << chroma.x_shift) != 0 || height % (1 << chroma.y_shift) != 0) {
    reject("{} frames have an even width{}, not {}x{}", facts().name, chroma.y_shift != 0 ? " and height" : "", width,
           height);
  }
  set_strides(strides);
  set_offsets(offsets);
}

const Component& FrameLayout::first_in(int plane) const {
  return *std::ranges::find(facts().components, plane, &Component::plane);
}

int64_t FrameLayout::rows(int plane) const { return divide_up(size_.height, 1 << first_in(plane).y_shift); }

int64_t FrameLayout::row_bytes(int plane) const {
  return divide_up(size_.width, 1 << first_in(plane).x_shift) * first_in(plane).step;
}

size_t FrameLayout::end_of_pixels() const {
  size_t end = 0;
  for (int plane = 0; plane < facts().plane_count; ++plane)
    end = std::max<size_t>(end, offset(plane) + plane_bytes(plane));
  return end;
}

void FrameLayout::set_strides(std::span<const int64_t> strides) {
  const int count = facts().plane_count;
  if (strides.size() > 1 && std::ssize(strides) != count) {
    reject("{} frames take one stride, or one for each plane, of which they have {}, not {}", facts().name, count,
           strides.size());
  }
  for (int plane = 0; plane < count; ++plane) {
    int64_t& stride = strides_.at(plane);
    if (plane < std::ssize(strides) || packed_) {
      stride = packed_ ? row_bytes(plane) : strides[plane];
    } else {
      const int64_t narrower = row_bytes(0) / row_bytes(plane);
      if (strides[0] % narrower != 0) reject("a stride of {} cannot be halved, so give each plane's", strides[0]);
      stride = strides[0] / narrower;
    }
    if (stride < row_bytes(plane)) {
      reject("a stride of {} is less than the {} bytes of a row of plane {}", stride, row_bytes(plane), plane);
    }
  }
  if (count == 3 && strides_[1] != strides_[2]) {
    reject("the U and V planes have the same stride, not {} and {}", strides_[1], strides_[2]);
  }
}

void FrameLayout::set_offsets(std::span<const int64_t> offsets) {
  const int count = facts().plane_count;
  if (!offsets.empty() && std::ssize(offsets) != count) {
    reject("{} frames take an offset for each plane, of which they have {}, not {}", facts().name, count,
           offsets.size());
  }
  int64_t end = 0;
  for (int plane = 0; plane < count; ++plane) {
    const int64_t start = offsets_.at(plane) = offsets.empty() ? end : offsets[plane];
    if (start < 0) reject("a plane cannot start at byte {}", start);
    end = std::max(end, checked_add(start, checked_multiply(stride(plane), rows(plane))));
    if (end > std::numeric_limits<int32_t>::max()) reject("a frame of {} bytes is too large; the limit is 2 GiB", end);
    const auto end_of = [&](int each) { return offset(each) + static_cast<int64_t>(plane_bytes(each)); };
    for (int other = 0; other < plane; ++other) {
      if (start >= end_of(other) || offset(other) >= end_of(plane)) continue;
      reject("plane {}, from byte {}, overlaps plane {}, which lies from {} to {}", plane, start, other, offset(other),
             end_of(other));
    }
  }
  buffer_bytes_ = end;
}

void FrameLayout::check(const FrameBuffers& frame) const {
  if (frame.count != 1) return check_planes(frame);
  const auto [width, height] = size_;
  const size_t given = frame.buffers[0].size();
  if (packed_ && given != buffer_bytes_) {
    // A stride would make a frame of another format pass, so none is suggested for it.
    const auto pixels = static_cast<size_t>(width * height);
    const bool is_another = 2 * given == 3 * pixels || (given % pixels == 0 && given > 0 && given <= 4 * pixels);
    const char* advice = is_another              ? "; that is the size of another pixel format, so check the layout's"
                         : given > buffer_bytes_ ? "; if its rows are padded, give the layout their stride"
                                                 : "";
    reject("a packed {}x{} {} frame has {} bytes, not {}{}", width, height, facts().name, buffer_bytes_, given, advice);
  }
  if (given < end_of_pixels()) {
    reject("a {}x{} {} frame with a stride of {} and planes at {} needs at least {} bytes, not {}", width, height,
           facts().name, stride(), to_string(Shape(offsets_.begin(), offsets_.begin() + facts().plane_count)),
           end_of_pixels(), given);
  }
}

void FrameLayout::check_planes(const FrameBuffers& frame) const {
  if (frame.count != facts().plane_count) {
    reject("{} frames come in one buffer, or one for each plane, of which they have {}, not {}", facts().name,
           facts().plane_count, frame.count);
  }
  for (int plane = 0; plane < frame.count; ++plane) {
    const size_t given = frame.buffers.at(plane).size();
    if (packed_ ? given == plane_bytes(plane) : given >= plane_bytes(plane)) continue;
    reject("plane {} of a {}x{} {} frame, with a stride of {}, has {}{} bytes, not {}", plane, size_.width,
           size_.height, facts().name, stride(plane), packed_ ? "" : "at least ", plane_bytes(plane), given);
  }
}

void FrameLayout::check_shape(std::span<const int64_t> shape, int plane) const {
  std::array<int64_t, 2> inner = {};  // the last two lengths, the last one first
  int rank = 0;
  for (const int64_t length : shape) {
    if (length == 1) continue;
    inner = {length, inner[0]};
    ++rank;
  }
  const int64_t step = first_in(plane).step;
  if (rank <= 1 || (rank == 2 && inner[0] == stride(plane))) return;
  if (rank <= 3 && inner[0] == step && inner[1] * step == stride(plane)) return;
  reject("an array of the shape {} is no {}x{} {} frame{}, which is flat or has rows of {} bytes{}",
         to_string(Shape(shape.begin(), shape.end())), size_.width, size_.height, facts().name,
         plane > 0 ? "'s chroma" : "", stride(plane), rank > 2 ? "; check the layout's size and format" : "");
}

}  // namespace camber
