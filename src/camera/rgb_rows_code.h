// The functions of rgb_rows.h, for the instruction set of the file that includes this. They give rgb_pixel.h's bits.
#pragma once

#include "camera/lanes.h"
#include "camera/rgb_rows.h"

namespace camber::rows {
namespace {

inline Floats mix(Floats a, Floats b, Floats share) { return a + (b - a) * share; }

// The pixels under a row's two taps, and where each lane finds its own.
struct Taps {
  Ints first;
  Ints first_pick;
  Ints second;
  Ints second_pick;

  Floats mixed(int offset, Floats share) const {
    return mix(to_floats(pick(first, first_pick + offset)), to_floats(pick(second, second_pick + offset)), share);
  }
};

template <int kCount, Loads kLoads>
void resize_with(const Plane plane, const uint8_t* row, const Columns& columns, int count, Row* out) {
  for (int i = 0; i < count; i += kLanes) {
    const Ints first = (kLoads == Loads::Window ? load_windows : load_words)(row, columns.first_load + i);
    const Taps taps = {first, load<Ints>(columns.first_pick + i),
                       kLoads == Loads::TwoWords ? load_words(row, columns.second_load + i) : first,
                       load<Ints>(columns.second_pick + i)};
    const auto share = load<Floats>(columns.share + i);
    for (int c = 0; c < kCount; ++c) store(out[c].of + i, taps.mixed(plane.offsets[c], share));
  }
}

template <int kCount>
void resize_components(const Plane& plane, const uint8_t* row, const Columns& columns, int count, Row* out) {
  switch (columns.loads) {
    case Loads::Window: return resize_with<kCount, Loads::Window>(plane, row, columns, count, out);
    case Loads::Word: return resize_with<kCount, Loads::Word>(plane, row, columns, count, out);
    case Loads::TwoWords: return resize_with<kCount, Loads::TwoWords>(plane, row, columns, count, out);
  }
}

inline void resize(const Plane& plane, int row, const Columns& columns, int count, Row* out) {
  constexpr decltype(&resize_components<1>) kByCount[] = {resize_components<1>, resize_components<2>,
                                                          resize_components<3>};
  kByCount[plane.count - 1](plane, plane.bytes + row * plane.row_stride, columns, count, out);
}

inline void project(const CamberFrame& frame, const CamberPicture& picture, int x, int y, int count, Points& points) {
  const auto coverage = [](Floats position, int extent) {
    return clamped(position + 1, 0, 1) * clamped(static_cast<float>(extent) - position, 0, 1);
  };
  for (int i = 0; i < count; i += kLanes) {
    const Floats columns = to_floats(kLaneNumbers + (x + i));
    const auto times = [&](const float* row) { return (row[0] * columns + row[1] * static_cast<float>(y)) + row[2]; };
    const Floats w = times(picture.matrix + 6);
    const Floats u = times(picture.matrix) / w;
    const Floats v = times(picture.matrix + 3) / w;
    store(points.x.of + i, u);
    store(points.y.of + i, v);
    if (picture.fill >= 0) store(points.outside.of + i, 1 - coverage(u, frame.width) * coverage(v, frame.height));
  }
}

struct Axis {
  Ints first;
  Ints second;
  Floats share;
};

inline Axis taps_at(Floats position, int extent, int shift) {
  const int last = (extent - 1) >> shift;
  const Floats sample = clamped(shift == 0 ? position : position * 0.5F - 0.25F, 0, static_cast<float>(last));
  const Ints first = truncated(sample);
  return {first, least(first + 1, last), sample - to_floats(first)};
}

// The offsets are all stored before any is loaded, or the compiler would take them out of their vectors one by one.
template <int kCount, bool kFitsWord>
void sample_with(const Plane plane, const CamberFrame& frame, const Points& points, int count, Row* out) {
  constexpr int kVectors = kStrip / kLanes;
  Ints loads[kVectors][4];
  Ints picks[kVectors][2];
  Floats shares[kVectors][2];
  const Ints own_word = kLaneNumbers % kWindowPixels * kWordBytes + kOnlyLowByte;
  for (int i = 0, v = 0; i < count; i += kLanes, ++v) {
    const Axis x = taps_at(load<Floats>(points.x.of + i), frame.width, plane.x_shift);
    const Axis y = taps_at(load<Floats>(points.y.of + i), frame.height, plane.y_shift);
    const Ints left = least(x.first * plane.pixel_stride, plane.row_bytes - kWordBytes);
    const Ints right = kFitsWord ? left : least(x.second * plane.pixel_stride, plane.row_bytes - kWordBytes);
    loads[v][0] = y.first * plane.row_stride + left;
    loads[v][1] = y.second * plane.row_stride + left;
    loads[v][2] = y.first * plane.row_stride + right;
    loads[v][3] = y.second * plane.row_stride + right;
    picks[v][0] = own_word + (x.first * plane.pixel_stride - left);
    picks[v][1] = own_word + (x.second * plane.pixel_stride - right);
    shares[v][0] = x.share;
    shares[v][1] = y.share;
  }
  for (int i = 0, v = 0; i < count; i += kLanes, ++v) {
    const auto words = [&](int tap) {
      return load_words(plane.bytes, reinterpret_cast<const int32_t*>(&loads[v][tap]));
    };
    const auto row = [&](int tap) {
      const Ints first = words(tap);
      return Taps{first, picks[v][0], kFitsWord ? first : words(tap + 2), picks[v][1]};
    };
    const Taps above = row(0);
    const Taps below = row(1);
    for (int c = 0; c < kCount; ++c) {
      const int offset = plane.offsets[c];
      store(out[c].of + i, mix(above.mixed(offset, shares[v][0]), below.mixed(offset, shares[v][0]), shares[v][1]));
    }
  }
}

inline void sample(const Plane& plane, const CamberFrame& frame, const Points& points, int count, Row* out) {
  constexpr decltype(&sample_with<1, true>) kByCount[][2] = {{sample_with<1, false>, sample_with<1, true>},
                                                             {sample_with<2, false>, sample_with<2, true>},
                                                             {sample_with<3, false>, sample_with<3, false>}};
  kByCount[plane.count - 1][2 * plane.pixel_stride <= kWordBytes](plane, frame, points, count, out);
}

struct Channels {
  Floats of[3];
};

// In the picture's order. Bytes saturate as they are packed, so `kClamps` need not be set for them.
template <bool kClamps>
[[gnu::always_inline]] inline Channels levels_at(const Blend& blend, const CamberPicture& picture, int i) {
  Channels levels;
  auto& [first, second, third] = levels.of;
  for (int c = 0; c < 3; ++c) {
    levels.of[c] = mix(load<Floats>(blend.above[c]->of + i), load<Floats>(blend.below[c]->of + i), all(blend.share[c]));
  }
  if (blend.is_yuv) {
    const Floats luma = picture.luma_weight * (first - picture.black);
    const Floats u = second - 128;
    const Floats v = third - 128;
    first = luma + picture.red_of_v * v;
    second = luma + picture.green_of_u * u + picture.green_of_v * v;
    third = luma + picture.blue_of_u * u;
    if (kClamps || blend.outside != nullptr) {
      for (Floats& level : levels.of) level = clamped(level, 0, 255);
    }
  }
  if (blend.outside != nullptr) {
    const auto outside = load<Floats>(blend.outside->of + i);
    for (Floats& level : levels.of) level = level * (1 - outside) + static_cast<float>(picture.fill) * outside;
  }
  return picture.is_bgr ? Channels{{third, second, first}} : levels;
}

// `blend` and `picture` are copies, which the stores cannot alias.
template <class T, bool kChannelsLast>
void finish_as(const Blend blend, const CamberPicture picture, int x, int y, int count, uint8_t* out) {
  const int64_t plane_bytes = sizeof(T) * picture.width * picture.height;
  constexpr int kPixelBytes = sizeof(T) * (kChannelsLast ? 3 : 1);
  out += (int64_t{y} * picture.width + x) * kPixelBytes;
  const bool divides = picture.deviation[0] != 1 || picture.deviation[1] != 1 || picture.deviation[2] != 1;
  const auto write = [&](int i, size_t pixels) __attribute__((always_inline)) {
    const auto copy = [&](const void* values) __attribute__((always_inline)) {
      for (int c = 0; c < (kChannelsLast ? 1 : 3); ++c) {
        __builtin_memcpy(out + c * plane_bytes + i * kPixelBytes, static_cast<const T*>(values) + c * kLanes,
                         pixels * kPixelBytes);
      }
    };
    Channels levels = levels_at < sizeof(T) != 1 > (blend, picture, i);
    if constexpr (sizeof(T) == 1) {
      const auto rounded = [&](int c) { return truncated(levels.of[c] + 0.5F); };
      const Bytes bytes = (kChannelsLast ? bytes_interleaved : bytes_in_turn)(rounded(0), rounded(1), rounded(2));
      copy(&bytes);
    } else {
      for (int c = 0; c < 3; ++c) levels.of[c] -= picture.mean[c];
      for (int c = 0; c < 3 && divides; ++c) levels.of[c] /= picture.deviation[c];
      if (kChannelsLast) interleave(levels.of[0], levels.of[1], levels.of[2], levels.of);
      copy(levels.of);
    }
  };
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) write(i, kLanes);
  if (i < count) write(i, count - i);
}

inline void finish(const Blend& blend, const CamberPicture& picture, int x, int y, int count, uint8_t* out) {
  constexpr decltype(&finish_as<float, true>) kByType[][2] = {{finish_as<uint8_t, false>, finish_as<uint8_t, true>},
                                                              {finish_as<float, false>, finish_as<float, true>}};
  kByType[picture.is_float][picture.channels_last](blend, picture, x, y, count, out);
}

constexpr Code kCode = {resize, sample, project, finish};

}  // namespace
}  // namespace camber::rows
