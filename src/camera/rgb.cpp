#include "camera/rgb.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "camera/default_float_mode.h"

namespace camber {
namespace {

constexpr int kRun = 256;  // columns whose taps are worked out at a time
using Run = std::array<float, kRun>;

// Two neighbouring samples along one axis, and the share of the second.
struct Taps {
  int32_t first;
  int32_t second;
  float share;
};

// For sample `index` of `count` that span `extent` pixels, in a plane with a sample for every `step` pixels.
Taps taps_at(int64_t index, int64_t count, int64_t extent, int64_t step) {
  const int64_t last = (extent - 1) / step;
  const double centre = static_cast<double>((2 * index + 1) * extent) / static_cast<double>(2 * count * step) - 0.5;
  const double position = std::clamp(centre, 0.0, static_cast<double>(last));
  const auto first = static_cast<int32_t>(position);
  return {first, static_cast<int32_t>(std::min<int64_t>(first + 1, last)), static_cast<float>(position - first)};
}

template <int kPixelBytes>
void interpolate(const uint8_t* plane, int64_t stride, Taps rows, std::span<const Taps> columns, Run& out) {
  const uint8_t* above = plane + rows.first * stride;
  const uint8_t* below = plane + rows.second * stride;
  const auto mix = [](float a, float b, float share) { return a + (b - a) * share; };
  for (size_t i = 0; i < columns.size(); ++i) {
    const int32_t left = columns[i].first * kPixelBytes;
    const int32_t right = columns[i].second * kPixelBytes;
    const float share = columns[i].share;
    out[i] = mix(mix(above[left], above[right], share), mix(below[left], below[right], share), rows.share);
  }
}

// A channel's weights for Y above black, and for U and V above 128.
using Weights = std::array<float, 3>;

std::array<Weights, 3> weights_of(ColorSpace colors, ChannelOrder order) {
  constexpr std::array<std::array<float, 2>, 3> kRedAndBlueInLuma = {
      {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}}};
  const auto [red, blue] = kRedAndBlueInLuma.at(static_cast<size_t>(colors.matrix));
  const float green = 1 - red - blue;
  const float y = colors.full_range ? 1 : 255.0F / 219;
  const float u = 2 * (1 - blue) * (colors.full_range ? 1 : 255.0F / 224);
  const float v = 2 * (1 - red) * (colors.full_range ? 1 : 255.0F / 224);
  std::array<Weights, 3> weights = {{{y, 0, v}, {y, -u * blue / green, -v * red / green}, {y, u, 0}}};
  if (order == ChannelOrder::Bgr) std::swap(weights[0], weights[2]);
  return weights;
}

template <class T>
class Picture {
 public:
  Picture(const RgbFormat& format, T* values) : format_(format), values_(values) {}

  void write(int channel, int64_t x, int64_t y, const Run& levels, int64_t count) const {
    const auto [width, height] = format_.size;
    const int64_t step = format_.channels_last ? 3 : 1;
    T* out = values_ + (y * width + x) * step + channel * (format_.channels_last ? 1 : width * height);
    const float mean = format_.mean[channel];
    const float deviation = format_.deviation[channel];
    for (int64_t i = 0; i < count; ++i) {
      out[i * step] = static_cast<T>(std::is_integral_v<T> ? levels[i] + 0.5F : (levels[i] - mean) / deviation);
    }
  }

  void fill() const {
    Run levels;
    levels.fill(format_.fill);
    for (int64_t y = 0; y < format_.size.height; ++y) {
      for (int64_t x = 0; x < format_.size.width; x += kRun) {
        for (int c = 0; c < 3; ++c) write(c, x, y, levels, std::min<int64_t>(kRun, format_.size.width - x));
      }
    }
  }

 private:
  const RgbFormat& format_;
  T* values_;
};

template <class T>
void resample(Frame frame, const NV12Layout& layout, float black, const std::array<Weights, 3>& weights,
              const Placement& place, const Picture<T>& picture) {
  const auto [width, height] = layout.size();
  const uint8_t* chroma = frame.data() + layout.uv_offset();
  std::array<Taps, kRun> luma_columns;
  std::array<Taps, kRun> chroma_columns;
  Run ys = {};
  Run us = {};
  Run vs = {};
  Run levels;
  for (int64_t x = 0; x < place.size.width; x += kRun) {
    const int64_t count = std::min<int64_t>(kRun, place.size.width - x);
    for (int64_t i = 0; i < count; ++i) {
      luma_columns[i] = taps_at(x + i, place.size.width, width, 1);
      chroma_columns[i] = taps_at(x + i, place.size.width, width, 2);
    }
    for (int64_t y = 0; y < place.size.height; ++y) {
      const Taps luma_rows = taps_at(y, place.size.height, height, 1);
      const Taps chroma_rows = taps_at(y, place.size.height, height, 2);
      interpolate<1>(frame.data(), layout.stride(), luma_rows, std::span(luma_columns).first(count), ys);
      interpolate<2>(chroma, layout.stride(), chroma_rows, std::span(chroma_columns).first(count), us);
      interpolate<2>(chroma + 1, layout.stride(), chroma_rows, std::span(chroma_columns).first(count), vs);
      for (int c = 0; c < 3; ++c) {
        const auto [of_y, of_u, of_v] = weights[c];
        for (int i = 0; i < kRun; ++i) {
          const float level = of_y * (ys[i] - black) + of_u * (us[i] - 128) + of_v * (vs[i] - 128);
          levels[i] = std::min(std::max(level, 0.0F), 255.0F);
        }
        picture.write(c, place.left + x, place.top + y, levels, count);
      }
    }
  }
}

template <class T>
void convert(Frame frame, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format, std::span<T> values) {
  layout.check(frame);
  const Placement place = placement_of(layout.size(), format);
  const auto [width, height] = format.size;
  if (values.size() != static_cast<size_t>(3 * width * height)) {
    reject("a {}x{} picture has {} values, not {}", width, height, 3 * width * height, values.size());
  }
  for (int c = 0; c < 3; ++c) {
    if (!std::isfinite(format.mean[c]) || !std::isnormal(format.deviation[c])) {
      reject("a mean is finite and a deviation is finite and not zero, but these are {} and {}", format.mean[c],
             format.deviation[c]);
    }
    if (std::is_integral_v<T> && (format.mean[c] != 0 || format.deviation[c] != 1)) {
      reject("a uint8 picture cannot be normalised; leave out the mean and the deviation");
    }
  }
  in_default_float_mode([&] {
    const Picture<T> picture(format, values.data());
    if (place.size != format.size) picture.fill();
    resample(frame, layout, colors.full_range ? 0 : 16, weights_of(colors, format.order), place, picture);
  });
}

}  // namespace

Placement placement_of(ImageSize frame, const RgbFormat& format) {
  for (const auto& [width, height] : {frame, format.size}) {
    if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageExtent) {
      reject("a picture's width and height are from 1 to {}, not {}x{}", kMaxImageExtent, width, height);
    }
  }
  if (format.fit == Fit::Stretch) return {0, 0, format.size};
  const auto [width, height] = format.size;
  const auto scaled = [](int64_t extent, int64_t to, int64_t from) {
    return std::max<int64_t>((2 * extent * to + from) / (2 * from), 1);
  };
  const ImageSize shown = {std::min(width, scaled(frame.width, height, frame.height)),
                           std::min(height, scaled(frame.height, width, frame.width))};
  if (format.fit == Fit::LetterboxTopLeft) return {0, 0, shown};
  return {(width - shown.width) / 2, (height - shown.height) / 2, shown};
}

void warp_rgb(Frame frame, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format,
              std::span<float> picture) {
  convert(frame, layout, colors, format, picture);
}

void warp_rgb(Frame frame, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format,
              std::span<uint8_t> picture) {
  convert(frame, layout, colors, format, picture);
}

}  // namespace camber
