#include "io/video/y4m.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "io/video/streams.h"

namespace camber {
namespace {

constexpr std::string_view kMagic = "YUV4MPEG2 ";
constexpr std::string_view kFrameMark = "FRAME";

int64_t checked_frame_bytes(const Y4mHeader& header) {
  const int64_t bytes = header.frame_bytes();
  if (bytes > std::numeric_limits<int32_t>::max())
    reject("a frame of {} bytes is too large; the limit is 2 GiB", bytes);
  return bytes;
}

}  // namespace

std::optional<Y4mReader> Y4mReader::open(const Descriptor& source) {
  std::string magic(kMagic.size(), '\0');
  if (!read_fully(source, magic.data(), magic.size()) || magic != kMagic) return std::nullopt;
  const std::string fields = read_line(source);
  if (!fields.ends_with('\n')) reject("its Y4M header is cut off");
  return Y4mReader(source, parse_y4m_header(fields));
}

// The buffer is left untouched, so a header that claims a huge size costs nothing until its pixels arrive.
Y4mReader::Y4mReader(const Descriptor& source, const Y4mHeader& header)
    : source_(&source),
      header_(header),
      layout_(NV12Layout::of_video(header.size)),
      planes_(std::make_unique_for_overwrite<uint8_t[]>(checked_frame_bytes(header))) {}

bool Y4mReader::read(std::span<uint8_t> frame) {
  ensure(frame.size() == layout_.buffer_bytes(), "a frame is read into a buffer of its size");
  const std::string line = read_line(*source_);
  if (line.empty()) return false;
  const bool is_marked = line.starts_with(kFrameMark) && line.ends_with('\n');
  if (!is_marked && !kFrameMark.starts_with(line)) reject("it is damaged where frame {} should start", frames_read_);

  // Luma that needs no change goes straight to its place.
  const auto [width, height] = header_.size;
  const int64_t direct = header_.depth == 8 && width == layout_.stride() ? width * height : 0;
  if (!read_fully(*source_, frame.data(), direct) ||
      !read_fully(*source_, planes_.get() + direct, header_.frame_bytes() - direct)) {
    reject("it is cut off in frame {}", frames_read_);
  }
  if (header_.depth > 8) narrow_samples();
  if (direct == 0) {
    for (int64_t y = 0; y < height; ++y) std::memcpy(&frame[y * layout_.stride()], &planes_[y * width], width);
  }
  interleave_chroma(&frame[layout_.uv_offset()]);
  ++frames_read_;
  return true;
}

// In video's range, levels double with each bit. In the full range, they end at the largest number.
void Y4mReader::narrow_samples() {
  const int64_t white = header_.full_range ? (1 << header_.depth) - 1 : 255 << (header_.depth - 8);
  const int64_t scale = (int64_t{255} << 32) / white;
  uint8_t* bytes = planes_.get();
  for (int64_t i = 0, count = header_.frame_samples(); i < count; ++i) {
    bytes[i] = std::min<int64_t>(((bytes[2 * i] | bytes[2 * i + 1] << 8) * scale + (int64_t{1} << 31)) >> 32, 255);
  }
}

void Y4mReader::interleave_chroma(uint8_t* chroma) const {
  const auto [columns, rows] = layout_.chroma_size();
  if (header_.planes == 1) {
    std::memset(chroma, 128, 2 * columns * rows);
    return;
  }
  const auto [width, height] = header_.chroma_size();
  const uint8_t* u = &planes_[header_.size.width * header_.size.height];
  const uint8_t* v = u + width * height;
  const ImageSize step = header_.chroma_step;
  if (step == ImageSize{2, 2}) {
    for (int64_t i = 0; i < columns * rows; ++i) {
      chroma[2 * i] = u[i];
      chroma[2 * i + 1] = v[i];
    }
    return;
  }
  // Each is the mean of the samples that four pixels have.
  const int shift = std::countr_zero(static_cast<uint64_t>(step.width));
  for (int64_t y = 0; y < rows; ++y) {
    const int64_t above = 2 * y / step.height * width;
    const int64_t below = std::min((2 * y + 1) / step.height, height - 1) * width;
    for (int64_t x = 0; x < columns; ++x) {
      const int64_t left = (2 * x) >> shift;
      const int64_t right = std::min((2 * x + 1) >> shift, width - 1);
      for (const uint8_t* plane : {u, v}) {
        *chroma++ = (plane[above + left] + plane[above + right] + plane[below + left] + plane[below + right] + 2) / 4;
      }
    }
  }
}

int64_t Y4mReader::frames_in(uint64_t bytes) const {
  return static_cast<int64_t>(bytes / (kFrameMark.size() + 1 + header_.frame_bytes()));
}

}  // namespace camber
