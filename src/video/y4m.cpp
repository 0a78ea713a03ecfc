#include "video/y4m.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <sstream>

#include "base/error.h"

namespace camber {
namespace {

constexpr std::string_view kMagic = "YUV4MPEG2 ";
constexpr std::string_view kFrameMark = "FRAME";
constexpr size_t kLongestLine = 4096;

// These differ only in where chroma is said to be sited, which the warp ignores.
constexpr std::array<std::string_view, 4> kFormats = {"420", "420jpeg", "420mpeg2", "420paldv"};

// Whether there were that many bytes left.
bool read_fully(const Descriptor& source, void* destination, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(source.number(), static_cast<char*>(destination) + done, size - done);
    if (count == 0) return false;
    if (count < 0 && errno != EINTR) reject("{}", errno_text());
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

// With its newline, unless the stream ended or the line ran on too long.
std::string read_line(const Descriptor& source) {
  std::string line;
  for (char next = 0; next != '\n' && line.size() < kLongestLine && read_fully(source, &next, 1);) line += next;
  return line;
}

int64_t extent_in(const std::string& field) {
  const char* end = field.data() + field.size();
  int64_t extent = 0;
  const auto [stop, error] = std::from_chars(field.data() + 1, end, extent);
  if (error != std::errc() || stop != end) reject("its Y4M header gives the size as {}", in_quotes(field));
  return extent;
}

std::optional<ImageSize> parse_header(const std::string& line) {
  if (!line.ends_with('\n')) reject("its Y4M header is cut off");
  std::optional<int64_t> width;
  std::optional<int64_t> height;
  std::istringstream fields(line);
  for (std::string field; fields >> field;) {
    if (field[0] == 'W') width = extent_in(field);
    if (field[0] == 'H') height = extent_in(field);
    if (field[0] == 'C' && std::ranges::count(kFormats, field.substr(1)) == 0) return std::nullopt;
  }
  if (!width || !height) reject("its Y4M header gives no {}", width ? "height" : "width");
  return ImageSize{*width, *height};
}

// An extent that is out of range stays so, for the layout to refuse.
int64_t made_even(int64_t extent) { return extent < kMaxImageExtent ? extent + (extent & 1) : extent; }

// Spreads the packed rows of an odd size over the even one, repeating the last column or row.
void repeat_edges(uint8_t* luma, ImageSize from, ImageSize to) {
  for (int64_t row = to.height; row-- > 0;) {
    uint8_t* target = luma + row * to.width;
    std::memmove(target, luma + std::min(row, from.height - 1) * from.width, from.width);
    target[to.width - 1] = target[from.width - 1];
  }
}

}  // namespace

std::optional<Y4mReader> Y4mReader::open(const Descriptor& source) {
  std::string magic(kMagic.size(), '\0');
  if (!read_fully(source, magic.data(), magic.size()) || magic != kMagic) return std::nullopt;
  const std::optional<ImageSize> size = parse_header(read_line(source));
  if (!size) return std::nullopt;
  return Y4mReader(source, *size);
}

// The buffers are left untouched, so a header that claims a huge size costs nothing until its pixels arrive.
Y4mReader::Y4mReader(const Descriptor& source, ImageSize size)
    : source_(&source),
      stream_size_(size),
      layout_({made_even(size.width), made_even(size.height)}),
      frame_(std::make_unique_for_overwrite<uint8_t[]>(layout_.buffer_bytes())),
      chroma_(std::make_unique_for_overwrite<uint8_t[]>(layout_.buffer_bytes() / 3)) {}

std::optional<Frame> Y4mReader::next() {
  const std::string line = read_line(*source_);
  if (line.empty()) return std::nullopt;
  const bool is_marked = line.starts_with(kFrameMark) && line.ends_with('\n');
  if (!is_marked && !kFrameMark.starts_with(line)) reject("it is damaged where frame {} should start", frames_read_);

  const int64_t luma_bytes = stream_size_.width * stream_size_.height;
  const size_t samples = layout_.uv_offset() / 4;
  if (!read_fully(*source_, frame_.get(), luma_bytes) || !read_fully(*source_, chroma_.get(), 2 * samples)) {
    reject("it is cut off in frame {}", frames_read_);
  }
  if (luma_bytes != layout_.uv_offset()) repeat_edges(frame_.get(), stream_size_, layout_.size());
  const uint8_t* planar = chroma_.get();
  uint8_t* interleaved = frame_.get() + layout_.uv_offset();
  for (size_t i = 0; i < samples; ++i) {
    interleaved[2 * i] = planar[i];
    interleaved[2 * i + 1] = planar[samples + i];
  }
  ++frames_read_;
  return Frame(frame_.get(), layout_.buffer_bytes());
}

int64_t Y4mReader::frames_in(uint64_t bytes) const {
  return static_cast<int64_t>(bytes / (kFrameMark.size() + 1 + layout_.buffer_bytes()));
}

}  // namespace camber
