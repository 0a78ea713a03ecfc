#include "io/video/y4m_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "base/error.h"

namespace camber {
namespace {

struct PixelFormat {
  std::string_view name;
  ImageSize chroma_step;
  int planes;
  bool names_depth;  // a number of bits follows the name
};

// The kinds of 420 differ only in where chroma is said to be sited, which the warp ignores.
constexpr auto kPixelFormats = std::to_array<PixelFormat>({
    {"420", {2, 2}, 3, false},
    {"420jpeg", {2, 2}, 3, false},
    {"420mpeg2", {2, 2}, 3, false},
    {"420paldv", {2, 2}, 3, false},
    {"420p", {2, 2}, 3, true},
    {"411", {4, 1}, 3, false},
    {"422", {2, 1}, 3, false},
    {"422p", {2, 1}, 3, true},
    {"444", {1, 1}, 3, false},
    {"444p", {1, 1}, 3, true},
    {"444alpha", {1, 1}, 4, false},
    {"mono", {1, 1}, 1, false},
    {"mono", {1, 1}, 1, true},
});

std::optional<int64_t> integer_in(std::string_view text) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

int64_t extent_in(std::string_view field) {
  const std::optional<int64_t> extent = integer_in(field.substr(1));
  if (!extent) reject("its Y4M header gives the size as {}", in_quotes(field));
  return *extent;
}

// "30000:1001". Nothing unless it is a plausible rate.
std::optional<double> frame_rate_in(std::string_view ratio) {
  const size_t mark = ratio.find_first_not_of("0123456789");
  if (mark == std::string_view::npos) return std::nullopt;
  const auto part = [](std::string_view text) { return static_cast<double>(integer_in(text).value_or(0)); };
  const double rate = part(ratio.substr(0, mark)) / std::max(part(ratio.substr(mark + 1)), 1.0);
  return rate >= 0.01 && rate <= 1000 ? std::optional(rate) : std::nullopt;
}

void read_pixel_format(std::string_view name, Y4mHeader& header) {
  for (const PixelFormat& format : kPixelFormats) {
    if (!name.starts_with(format.name) || (!format.names_depth && name != format.name)) continue;
    const int64_t depth = format.names_depth ? integer_in(name.substr(format.name.size())).value_or(0) : 8;
    if (depth < 8 || depth > 16) continue;
    header.chroma_step = format.chroma_step;
    header.planes = format.planes;
    header.depth = static_cast<int>(depth);
    return;
  }
  reject("its Y4M header names an unknown pixel format, {}", in_quotes(name));
}

}  // namespace

int64_t Y4mHeader::frame_samples() const {
  const auto [width, height] = chroma_size();
  return size.width * size.height + (planes - 1) * width * height;
}

Y4mHeader parse_y4m_header(const std::string& fields) {
  Y4mHeader header;
  std::optional<int64_t> width;
  std::optional<int64_t> height;
  std::istringstream words(fields);
  for (std::string field; words >> field;) {
    if (field[0] == 'W') width = extent_in(field);
    if (field[0] == 'H') height = extent_in(field);
    if (field[0] == 'C') read_pixel_format(field.substr(1), header);
    if (field[0] == 'F') header.frames_per_second = frame_rate_in(field.substr(1));
    if (field == "XCOLORRANGE=FULL") header.full_range = true;
  }
  if (!width || !height) reject("its Y4M header gives no {}", width ? "height" : "width");
  header.size = {*width, *height};
  return header;
}

}  // namespace camber
