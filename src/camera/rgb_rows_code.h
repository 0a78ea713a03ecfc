// The functions of rgb_rows.h, for the instruction set of the file that includes this. They give rgb_pixel.h's bits.
#pragma once

#include <type_traits>

#include "camera/lanes.h"
#include "camera/rgb_rows.h"

namespace camber::rows {
namespace {

constexpr int kCacheLine = 64;
constexpr int kVectorBytes = sizeof(Bytes);
constexpr bool kAnyPairFitsWord = kWordBytes >= 8;  // of neighbouring samples, in any format

inline Floats mix(Floats a, Floats b, Floats share) { return a + (b - a) * share; }

// The pixels under a row's two taps, and where each lane finds its own.
template <bool kAreApart>
struct Taps {
  Windows first;
  Windows second;  // only if they are apart
  Ints picks;

  Floats mixed(int offset, Floats share) const {
    const Ints control = picks + offset * 0x10001;
    Ints pairs = pick(first, control);
    if constexpr (kAreApart) pairs = (pairs & 0xFFFF) | (pick(second, control) & ~0xFFFF);
    return to_floats(pairs & 0xFFFF) + to_floats(rise(pairs)) * share;
  }
};

// The address may lie anywhere.
inline void prefetch(const uint8_t* start, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved out of its array
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + offset));
}

template <int kCount, Loads kLoads>
void resize_with(const Plane plane, const uint8_t* row, const uint8_t* next, const Columns& columns, int count,
                 Row* out) {
  constexpr bool kAreApart = kLoads == Loads::TwoWords;
  for (int i = 0; i < count; i += kLanes) {
    const int32_t* loads = columns.first_load + i;
    if constexpr (kLoads == Loads::Window) {
      for (int at = 0; at < kLanes * kWordBytes; at += kCacheLine) prefetch(next, loads[0] + at);
    } else {
      for (int lane = 0; lane < kLanes; lane += 4) prefetch(next, loads[lane]);
    }
    const Taps<kAreApart> taps = {kLoads == Loads::Window ? load_windows(row, loads) : load_words(row, loads),
                                  kAreApart ? load_words(row, columns.second_load + i) : Windows{},
                                  load<Ints>(columns.picks + i)};
    const auto share = load<Floats>(columns.share + i);
    for (int c = 0; c < kCount; ++c) store(out[c].of + i, taps.mixed(plane.offsets[c], share));
  }
}

template <int kCount>
void resize_components(const Plane& plane, const uint8_t* row, const uint8_t* next, const Columns& columns, int count,
                       Row* out) {
  if (columns.loads == Loads::Window) return resize_with<kCount, Loads::Window>(plane, row, next, columns, count, out);
  if constexpr (!kAnyPairFitsWord) {
    if (columns.loads == Loads::TwoWords) {
      return resize_with<kCount, Loads::TwoWords>(plane, row, next, columns, count, out);
    }
  }
  resize_with<kCount, Loads::Word>(plane, row, next, columns, count, out);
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

inline bool pair_fits_word(const Plane& plane) { return kAnyPairFitsWord || 2 * plane.pixel_stride <= kWordBytes; }

inline void locate(const Plane& given, const CamberFrame& frame, const Points& points, int count, Sites& sites) {
  const Plane plane = given;
  const int width = frame.width;
  const int height = frame.height;
  const Ints own_word = kLaneNumbers % kWindowPixels * kWordBytes * 0x10001 + kOnlyLowBytes;
  for (int i = 0; i < count; i += kLanes) {
    const Axis x = taps_at(load<Floats>(points.x.of + i), width, plane.x_shift);
    const Axis y = taps_at(load<Floats>(points.y.of + i), height, plane.y_shift);
    const Ints first = x.first * plane.pixel_stride;
    const Ints second = x.second == x.first ? first : first + plane.pixel_stride;
    const Ints above = y.first * plane.row_stride;
    const Ints below = y.second == y.first ? above : above + plane.row_stride;
    const Ints left = least(first, plane.row_bytes - kWordBytes);
    Ints right = left;
    if (!pair_fits_word(plane)) {
      right = least(second, plane.row_bytes - kWordBytes);
      store(sites.loads[2] + i, above + right);
      store(sites.loads[3] + i, below + right);
    }
    store(sites.loads[0] + i, above + left);
    store(sites.loads[1] + i, below + left);
    store(sites.picks + i, own_word + (first - left) + ((second - right) << 16));
    store(sites.shares[0] + i, x.share);
    store(sites.shares[1] + i, y.share);
  }
}

template <int kCount, bool kFitsWord>
void sample_with(const Plane plane, const Sites& sites, int ahead, int count, Row* out) {
  for (int i = 0; i < count; i += kLanes) {
    for (int lane = 0; lane < kLanes; lane += 4) prefetch(plane.bytes, int64_t{ahead} + sites.loads[1][i + lane]);
    const auto row = [&](int tap) __attribute__((always_inline)) {
      return Taps<!kFitsWord>{load_words(plane.bytes, sites.loads[tap] + i),
                              kFitsWord ? Windows{} : load_words(plane.bytes, sites.loads[tap + 2] + i),
                              load<Ints>(sites.picks + i)};
    };
    const auto above = row(0);
    const auto below = row(1);
    const auto across = load<Floats>(sites.shares[0] + i);
    const auto down = load<Floats>(sites.shares[1] + i);
    for (int c = 0; c < kCount; ++c) {
      store(out[c].of + i, mix(above.mixed(plane.offsets[c], across), below.mixed(plane.offsets[c], across), down));
    }
  }
}

inline void sample(const Plane& plane, const Sites& sites, int ahead, int count, Row* out) {
  constexpr decltype(&sample_with<1, true>) kByCount[][2] = {
      {sample_with<1, kAnyPairFitsWord>, sample_with<1, true>},
      {sample_with<2, kAnyPairFitsWord>, sample_with<2, true>},
      {sample_with<3, kAnyPairFitsWord>, sample_with<3, kAnyPairFitsWord>}};
  kByCount[plane.count - 1][pair_fits_word(plane)](plane, sites, ahead, count, out);
}

constexpr int reversed_place(int byte) { return byte + 2 - 2 * (byte % 3); }

// The vector of reversed pixels from byte `kFrom` on, out of those at two other places.
template <int kFrom, int kFirst, int kSecond>
[[gnu::always_inline]] inline Bytes reversed(const uint8_t* pixels) {
  constexpr auto kPlace = [](int lane) {
    const int byte = reversed_place(kFrom + lane);
    return byte < kFirst + kVectorBytes ? byte - kFirst : byte - kSecond + kVectorBytes;
  };
  return shuffled(load<Bytes>(pixels + kFirst), load<Bytes>(pixels + kSecond), kPlace);
}

// Three vectors hold whole pixels. The first and the last three overlap the others, whose stores are then aligned.
inline void reverse_pixels(const uint8_t* pixels, int count, uint8_t* out) {
  constexpr int kOne = kVectorBytes;
  const int64_t last = 3 * (int64_t{count} - kOne);
  if (last < 0) {
    for (int at = 0; at < 3 * count; ++at) out[at] = pixels[reversed_place(at)];
    return;
  }
  auto next = static_cast<int64_t>(kOne - reinterpret_cast<uintptr_t>(out) % kOne);
  while (next % 3 != 0) next += kOne;
  for (int64_t at = 0;; at = next < last ? next : last, next += 3 * kOne) {
    const Bytes parts[] = {reversed<0, 0, kOne - 2>(pixels + at), reversed<kOne, kOne - 2, 2 * kOne - 2>(pixels + at),
                           reversed<2 * kOne, 2 * kOne - 2, 2 * kOne>(pixels + at)};
    for (int part = 0; part < 3; ++part) store(out + at + part * kOne, parts[part]);
    if (at == last) return;
  }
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
      for (int at = 0; at < kShortLanes * kStep; at += kCacheLine)
        prefetch(below, int64_t{component.row_stride} + i * kStep + at);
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
  int16_t mixed[kUnscaledStrip / 2 + 3 + kShortLanes];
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
  // Unscaled pixels are written in order, which the processor foresees better by itself.
  constexpr bool kGoesDownStrips = std::is_same_v<Source, Blend>;
  const bool divides = picture.deviation[0] != 1 || picture.deviation[1] != 1 || picture.deviation[2] != 1;
  const auto write = [&](int i, int bytes) __attribute__((always_inline)) {
    const auto copy = [&](const void* values) __attribute__((always_inline)) {
      for (int c = 0; c < (kChannelsLast ? 1 : 3); ++c) {
        __builtin_memcpy(out + c * plane_bytes + i * kPixelBytes, static_cast<const T*>(values) + c * kLanes, bytes);
      }
    };
    for (int c = 0; c < (kChannelsLast ? 1 : 3) && kGoesDownStrips; ++c) {
      for (int at = 0; at < kLanes * kPixelBytes; at += kCacheLine) {
        prefetch(out, c * plane_bytes + (picture.width + i) * kPixelBytes + at);  // in the next row
      }
    }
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

constexpr Code kCode = {kWindowPixels,  kWordBytes, resize,       sample,           project,      locate,
                        reverse_pixels, widen,      widen_chroma, finish<Unscaled>, finish<Blend>};

}  // namespace
}  // namespace camber::rows
