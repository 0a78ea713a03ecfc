#include "cli/full/replay_flags.h"

#include <array>
#include <charconv>
#include <cmath>
#include <tuple>

#include "base/error.h"
#include "openpilot/route/conditions.h"

namespace camber::cli {
namespace {

// The text before and after the first `separator`; without one, all of it and nothing.
std::pair<std::string_view, std::optional<std::string_view>> split(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

int64_t desire_in(std::string_view text) {
  try {
    return replay::desire_in(text);
  } catch (const Error& error) {
    reject("--desire {} {}", in_quotes(text), error.what());
  }
}

// One number for all three channels, or one for each.
std::optional<std::array<float, 3>> channel_values_in(std::string_view text) {
  const auto [first, rest] = split(text, ':');
  const auto [second, third] = split(rest.value_or(""), ':');
  const std::array numbers = {number_in<float>(first), number_in<float>(rest ? second : first),
                              number_in<float>(rest ? third.value_or("") : first)};
  if (!numbers[0] || !numbers[1] || !numbers[2]) return std::nullopt;
  return std::array{*numbers[0], *numbers[1], *numbers[2]};
}

// Whether `option` is one that --image knows.
bool read_image_option(std::string_view option, RgbFormat& format) {
  const auto [key, value] = split(option, '=');
  if (key == "letterbox") {
    format.fit = value == "top-left" ? Fit::LetterboxTopLeft : Fit::Letterbox;
    return !value || value == "top-left" || value == "center";
  }
  if (key == "crop") {
    format.fit = Fit::Crop;
    return !value;
  }
  if (key == "fill") {
    const std::optional<uint8_t> fill = number_in<uint8_t>(value.value_or(""));
    format.fill = fill;
    return fill.has_value();
  }
  const std::optional<std::array<float, 3>> values = channel_values_in(value.value_or(""));
  if (!values || (key != "mean" && key != "std")) return false;
  (key == "mean" ? format.mean : format.deviation) = *values;
  return true;
}

}  // namespace

Calibration parse_calibration(const std::string& text) {
  const auto [first, rest] = split(text, ',');
  const auto [second, third] = split(rest.value_or(""), ',');
  const auto angle = [&](std::string_view part) {
    const std::optional<double> radians = number_in<double>(part);
    if (!radians || !std::isfinite(static_cast<float>(*radians))) {
      reject("--calib takes three angles in radians, as ROLL,PITCH,YAW, or auto, not {}", in_quotes(text));
    }
    return static_cast<float>(*radians);
  };
  return {angle(first), angle(second), angle(third.value_or(""))};
}

RgbFormat parse_image_format(const std::string& text) {
  auto [word, rest] = split(text, ',');
  if (word != "rgb" && word != "bgr") reject("--image starts with rgb or bgr, not {}", in_quotes(word));
  RgbFormat format = {.order = word == "rgb" ? ChannelOrder::Rgb : ChannelOrder::Bgr};
  while (rest) {
    std::tie(word, rest) = split(*rest, ',');
    if (!read_image_option(word, format)) {
      reject("--image takes letterbox[=center|top-left], crop, fill=0..255, mean=M[:M:M] and std=S[:S:S], not {}",
             in_quotes(word));
    }
  }
  return format;
}

std::map<int64_t, int64_t> parse_desires(const std::vector<std::string>& changes) {
  std::map<int64_t, int64_t> desires;
  for (const std::string& change : changes) {
    const auto [desire, start] = split(change, '@');
    const int64_t frame = number_in<int64_t>(start.value_or("0")).value_or(-1);
    if (frame < 0) reject("--desire takes the number of a frame after its '@', and {} has none", in_quotes(change));
    if (!desires.emplace(frame, desire_in(desire)).second) reject("--desire is given twice for frame {}", frame);
  }
  return desires;
}

}  // namespace camber::cli
