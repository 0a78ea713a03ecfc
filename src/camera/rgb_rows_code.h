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
void resize_with(const Plane plane, const uint8_t* row, const uint8_t* next, const Columns& columns, int count,
                 Row* out) {
  for (int i = 0; i < count; i += kLanes) {
    __builtin_prefetch(next + columns.first_load[i]);
    const Ints first = (kLoads == Loads::Window ? load_windows : load_words)(row, columns.first_load + i);
    const Taps taps = {first, load<Ints>(columns.first_pick + i),
                       kLoads == Loads::TwoWords ? load_words(row, columns.second_load + i) : first,
                       load<Ints>(columns.second_pick + i)};
    const auto share = load<Floats>(columns.share + i);
    for (int c = 0; c < kCount; ++c) store(out[c].of + i, taps.mixed(plane.offsets[c], share));
  }
}

template <int kCount>
void resize_components(const Plane& plane, const uint8_t* row, const uint8_t* next, const Columns& columns, int count,
                       Row* out) {
  switch (columns.loads) {
    case Loads::Window: return resize_with<kCount, Loads::Window>(plane, row, next, columns, count, out);
    case Loads::Word: return resize_with<kCount, Loads::Word>(plane, row, next, columns, count, out);
    case Loads::TwoWords: return resize_with<kCount, Loads::TwoWords>(plane, row, next, columns, count, out);
  }
}

inline void resize(const Plane& plane, int row, int next_row, const Columns& columns, int count, Row* out) {
  constexpr decltype(&resize_components<1>) kByCount[] = {resize_components<1>, resize_components<2>,
                                                          resize_components<3>};
  kByCount[plane.count - 1](plane, plane.bytes + row * plane.row_stride, plane.bytes + next_row * plane.row_stride,
                            columns, count, out);
}

inline void project(const CamberFrame& frame, const CamberPicture& given, int x, int y, int count, Points& points) {
  const CamberPicture picture = given;  // a copy, which the stores cannot alias
  const auto coverage = [](Floats position, int extent) {
    return clamped(position + 1, 0, 1) * clamped(static_cast<float>(extent) - position, 0, 1);
  };
  const bool is_affine = picture.matrix[6] == 0 && picture.matrix[7] == 0 && picture.matrix[8] == 1;
  for (int i = 0; i < count; i += kLanes) {
    const Floats columns = to_floats(kLaneNumbers + (x + i));
    const auto times = [&](const float* row) { return (row[0] * columns + row[1] * static_cast<float>(y)) + row[2]; };
    Floats u = times(picture.matrix);
    Floats v = times(picture.matrix + 3);
    if (!is_affine) {
      u /= times(picture.matrix + 6);
      v /= times(picture.matrix + 6);
    }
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

// Calls `body` with the step as a constant.
template <class Body>
void with_step(int step, const Body& body) {
  if (step == 1) return body.template operator()<1>();
  if (step == 2) return body.template operator()<2>();
  if (step == 3) return body.template operator()<3>();
  body.template operator()<4>();
}

// Writes what `combine` makes of each sample. Vectors stop short of the last, after which nothing may be read.
template <class Combine>
void map_samples(const Widening component, int first, int count, int16_t* out, const Combine& combine) {
  with_step(component.step, [&]<int kStep> {
    const uint8_t* above = component.above + first * kStep;
    const uint8_t* below = component.below + first * kStep;
    const auto write = [&](int i) {
      store(out + i, combine(load_spaced<kStep>(above + i * kStep), load_spaced<kStep>(below + i * kStep)));
    };
    const int in_vectors = count > kShortLanes ? count - 1 : 0;
    for (int i = 0; i < in_vectors - kShortLanes; i += kShortLanes) write(i);
    if (in_vectors > 0) write(in_vectors - kShortLanes);
    for (int i = in_vectors; i < count; ++i) {
      out[i] = static_cast<int16_t>(combine(int16_t{above[i * kStep]}, int16_t{below[i * kStep]}));
    }
  });
}

inline void widen(const Widening& component, int first, int count, int16_t* out) {
  map_samples(component, first, count, out, [black = component.black](auto sample, auto) { return sample - black; });
}

// A pixel lies a quarter of the way from its own sample to the next.
inline void widen_chroma(const Widening& component, int first, int count, int16_t* out) {
  int16_t mixed[kStrip / 2 + 3 + kShortLanes];
  const auto [least, length] = component.samples;
  const int before = first > least ? 1 : 0;
  const int after = first + count < least + length ? 1 : 0;
  store(mixed + 1 + count, Shorts{});
  map_samples(component, first - before, before + count + after, mixed + 1 - before,
              [share = component.quarters, black = component.black](auto above, auto below) {
                return (above - black) * int16_t{4} + (below - above) * share;
              });
  if (before == 0) mixed[0] = mixed[1];
  if (after == 0) mixed[count + 1] = mixed[count];
  for (int i = 0; i < count; i += kShortLanes) {
    const Shorts own = load<Shorts>(mixed + i + 1) * 3;
    store_in_turns(out + 2 * i, own + load<Shorts>(mixed + i), own + load<Shorts>(mixed + i + 2));
  }
}

struct Channels {
  Floats of[3];
};

// `chroma_unit` is a power of two, so it changes no rounding.
[[gnu::always_inline]] inline Channels from_yuv(const Channels& yuv, const CamberPicture& picture, float chroma_unit) {
  const auto& [y, u, v] = yuv.of;
  const Floats luma = picture.luma_weight * y;
  return {{luma + picture.red_of_v * chroma_unit * v,
           luma + picture.green_of_u * chroma_unit * u + picture.green_of_v * chroma_unit * v,
           luma + picture.blue_of_u * chroma_unit * u}};
}

// These two give red, green and blue, which may still lie outside their range.
[[gnu::always_inline]] inline Channels levels_at(const Unscaled& rows, const CamberPicture& picture, int i) {
  Channels levels;
  for (int c = 0; c < 3; ++c) levels.of[c] = to_floats(load_widened(rows.of[c] + i));
  return rows.is_yuv ? from_yuv(levels, picture, 1.0F / 16) : levels;
}

[[gnu::always_inline]] inline Channels levels_at(const Blend& blend, const CamberPicture& picture, int i) {
  Channels levels;
  for (int c = 0; c < 3; ++c) levels.of[c] = load<Floats>(blend.above[c]->of + i);
  for (int c = 0; c < 3 && blend.mixes; ++c) {
    levels.of[c] = mix(levels.of[c], load<Floats>(blend.below[c]->of + i), all(blend.share[c]));
  }
  if (blend.is_yuv)
    levels = from_yuv({{levels.of[0] - picture.black, levels.of[1] - 128, levels.of[2] - 128}}, picture, 1);
  if (blend.outside == nullptr) return levels;
  const auto outside = load<Floats>(blend.outside->of + i);
  for (Floats& level : levels.of)
    level = clamped(level, 0, 255) * (1 - outside) + static_cast<float>(picture.fill) * outside;
  return levels;
}

// `source` and `picture` are copies, which the stores cannot alias.
template <class Source, class T, bool kChannelsLast>
void finish_as(const Source source, const CamberPicture picture, int x, int y, int count, uint8_t* out) {
  const int64_t plane_bytes = sizeof(T) * picture.width * picture.height;
  constexpr int kPixelBytes = sizeof(T) * (kChannelsLast ? 3 : 1);
  out += (int64_t{y} * picture.width + x) * kPixelBytes;
  const bool divides = picture.deviation[0] != 1 || picture.deviation[1] != 1 || picture.deviation[2] != 1;
  const auto write = [&](int i, int bytes) __attribute__((always_inline)) {
    const auto copy = [&](const void* values) __attribute__((always_inline)) {
      for (int c = 0; c < (kChannelsLast ? 1 : 3); ++c) {
        __builtin_memcpy(out + c * plane_bytes + i * kPixelBytes, static_cast<const T*>(values) + c * kLanes, bytes);
      }
    };
    Channels levels = levels_at(source, picture, i);
    if (picture.is_bgr) levels = {{levels.of[2], levels.of[1], levels.of[0]}};
    if constexpr (sizeof(T) == 1) {
      const auto rounded = [&](int c) { return truncated(levels.of[c] + 0.5F); };  // packing then clamps it
      const Bytes packed = (kChannelsLast ? bytes_interleaved : bytes_in_turn)(rounded(0), rounded(1), rounded(2));
      copy(&packed);
    } else {
      for (int c = 0; c < 3; ++c) levels.of[c] = clamped(levels.of[c], 0, 255) - picture.mean[c];
      for (int c = 0; c < 3 && divides; ++c) levels.of[c] /= picture.deviation[c];
      if (kChannelsLast) interleave(levels.of[0], levels.of[1], levels.of[2], levels.of);
      copy(levels.of);
    }
  };
  // A whole vector is quicker to store than three quarters of one, and the next store covers the excess.
  constexpr int kStored = kChannelsLast && sizeof(T) == 1 ? sizeof(Bytes) : kLanes * kPixelBytes;
  int i = 0;
  for (; i * kPixelBytes + kStored <= count * kPixelBytes; i += kLanes) write(i, kStored);
  for (; i < count; i += kLanes) write(i, (count - i < kLanes ? count - i : kLanes) * kPixelBytes);
}

template <class Source>
void finish(const Source& source, const CamberPicture& picture, int x, int y, int count, uint8_t* out) {
  constexpr decltype(&finish_as<Source, float, true>) kByType[][2] = {
      {finish_as<Source, uint8_t, false>, finish_as<Source, uint8_t, true>},
      {finish_as<Source, float, false>, finish_as<Source, float, true>}};
  kByType[picture.is_float][picture.channels_last](source, picture, x, y, count, out);
}

constexpr Code kCode = {resize, sample, project, widen, widen_chroma, finish<Unscaled>, finish<Blend>};

}  // namespace
}  // namespace camber::rows
