#include "camera/rgb_on_cpu.h"

#include <algorithm>
#include <utility>

#include "base/shape.h"
#include "camera/rgb_rows.h"
#include "camera/samples.h"

namespace camber {
namespace {

using namespace rows;

// A third plane is V, whose taps lie at the same offsets as U's.
constexpr int kUnlikePlanes = 2;

// Where a component is among the planes.
struct Place {
  int plane;
  int index;
};

struct SourcePlanes {
  std::array<Plane, 3> of;
  int count = 0;
  std::array<Place, 3> places = {};
};

SourcePlanes planes_of(const FrameBuffers& frame, const FrameLayout& layout) {
  SourcePlanes planes;
  for (int c = 0; c < layout.facts().component_count; ++c) {
    const auto [index, offset, step, x_shift, y_shift] = layout.facts().components[c];
    if (c == 0 || layout.facts().components[c - 1].plane != index || layout.facts().components[c - 1].step != step) {
      planes.of[planes.count++] = {layout.start_of(frame, index),
                                   static_cast<int>(layout.stride(index)),
                                   static_cast<int>(layout.row_bytes(index)),
                                   step,
                                   x_shift,
                                   y_shift};
    }
    Plane& plane = planes.of[planes.count - 1];
    planes.places[c] = {planes.count - 1, plane.count};
    plane.offsets[plane.count++] = offset;
  }
  return planes;
}

// For `count` of the picture's columns from `x` on. No load leaves a row's pixels.
void find_columns(const Code& code, const Plane& plane, const CamberPicture& picture, int x, int count,
                  Columns& columns) {
  auto& [picks, share, first, second, loads] = columns;
  const int padded = static_cast<int>(round_up(count, kMostLanes));
  const int pixel = plane.pixel_stride;
  for (int i = 0; i < padded; ++i) {
    const CamberTaps taps =
        camber_resize_taps(x + std::min(i, count - 1), picture.shown[0].length, picture.source[0], plane.x_shift);
    first[i] = taps.first * pixel;
    second[i] = taps.second * pixel;
    share[i] = taps.share;
  }

  const int group = code.window_pixels;
  const int word = code.word_bytes;
  bool fits = plane.row_bytes >= group * word;
  for (int i = 0; i < padded; i += group) fits &= second[i + group - 1] + pixel - first[i] <= group * word;
  loads = fits ? Loads::Window : 2 * pixel <= word ? Loads::Word : Loads::TwoWords;

  // Each tap's offset becomes that of its load, and the rest of it goes into the pick.
  const int last = plane.row_bytes - (fits ? group * word : word);
  for (int i = 0; i < padded; ++i) {
    const int lane = i & (group - 1);
    const int left = fits && lane > 0 ? first[i - 1] : std::min(first[i], last);
    const int right = loads == Loads::TwoWords ? std::min(second[i], last) : left;
    const int start = fits ? 0 : lane * word;
    picks[i] = kOnlyLowBytes + (start + first[i] - left) + ((start + second[i] - right) << 16);
    first[i] = left;
    second[i] = right;
  }
}

// Resizes some columns of one plane, and keeps the two latest rows of the frame.
class Resizer {
 public:
  void start(const Plane& plane, const Columns& columns, int count) {
    plane_ = &plane;
    columns_ = &columns;
    count_ = count;
    kept_ = {-1, -1};
  }

  // The components of both rows. Those of `next` are prefetched.
  std::pair<const Row*, const Row*> rows(const Code& code, CamberTaps taps, CamberTaps next) {
    const auto row = [&](int wanted, int spared, int next_row) {
      const int slot = kept_[0] == wanted || (kept_[1] != wanted && kept_[0] != spared) ? 0 : 1;
      if (std::exchange(kept_[slot], wanted) != wanted)
        code.resize(*plane_, wanted, next_row, *columns_, count_, rows_[slot]);
      return rows_[slot];
    };
    return {row(taps.first, taps.second, next.first), row(taps.second, taps.first, next.second)};
  }

 private:
  Row rows_[2][3];
  const Plane* plane_;
  const Columns* columns_;
  int count_;
  std::array<int, 2> kept_;
};

struct Writer {
  void fill_margins() const {
    const auto [left, width] = picture.shown[0];
    const auto [top, height] = picture.shown[1];
    if (width == picture.width && height == picture.height) return;
    Row levels;
    std::ranges::fill(levels.of, static_cast<float>(picture.fill));
    const Blend blend = {{&levels, &levels, &levels}, {&levels, &levels, &levels}};
    const auto fill = [&](int y, int start, int end) {
      for (int x = start; x < end; x += kStrip) code.finish(blend, picture, x, y, std::min(kStrip, end - x), out);
    };
    for (int y = 0; y < picture.height; ++y) {
      fill(y, 0, y < top || y >= top + height ? left + width : left);
      fill(y, left + width, picture.width);
    }
  }

  void resize() const {
    const auto [left, width] = picture.shown[0];
    const auto [top, height] = picture.shown[1];
    std::array<Resizer, 3> resizers;
    std::array<Columns, kUnlikePlanes> columns;
    Blend blend = {.is_yuv = is_yuv};
    const int strip = static_cast<int>(round_up(divide_up(width, divide_up(width, kStrip)), kMostLanes));
    for (int x = 0; x < width; x += strip) {
      const int count = std::min(strip, width - x);
      std::array<CamberTaps, 3> next;
      for (int p = 0; p < planes.count; ++p) {
        if (p < kUnlikePlanes) find_columns(code, planes.of[p], picture, x, count, columns[p]);
        resizers[p].start(planes.of[p], columns[std::min(p, kUnlikePlanes - 1)], count);
        next[p] = row_taps(0, planes.of[p]);
      }
      for (int y = 0; y < height; ++y) {
        for (int p = 0; p < planes.count; ++p) {
          const CamberTaps taps = std::exchange(next[p], row_taps(std::min(y + 1, height - 1), planes.of[p]));
          const auto [above, below] = resizers[p].rows(code, taps, next[p]);
          set_rows(blend, p, above, below, taps.share);
        }
        blend.mixes = blend.share[0] != 0 || blend.share[1] != 0;
        code.finish(blend, picture, left + x, top + y, count, out);
      }
    }
  }

  // For three bytes a pixel on both sides. Rows that adjoin on both are taken as one.
  void copy() const {
    const Plane& plane = planes.of[0];
    const auto [left, width] = picture.shown[0];
    const auto [top, height] = picture.shown[1];
    const bool is_reversed = (plane.offsets[0] != 0) != (picture.is_bgr != 0);
    const int rows = plane.row_stride == 3 * width && picture.width == width ? height : 1;
    for (int y = 0; y < height; y += rows) {
      const uint8_t* from =
          plane.bytes + (picture.source[1].start + y) * plane.row_stride + 3 * picture.source[0].start;
      uint8_t* to = out + 3 * (int64_t{top + y} * picture.width + left);
      if (is_reversed) {
        code.reverse_pixels(from, rows * width, to);
      } else {
        std::copy_n(from, 3 * rows * width, to);
      }
    }
  }

  // Where the frame's pixels are the picture's, only chroma is interpolated, and integers do that exactly.
  void convert() const {
    const auto [left, width] = picture.shown[0];
    alignas(64) int16_t widened[3][kUnscaledStrip + 4 * kMostLanes] = {};
    Unscaled rows = {.is_yuv = is_yuv};
    for (int y = 0; y < picture.shown[1].length; ++y) {
      for (int x = 0; x < width; x += kUnscaledStrip) {
        const int count = std::min(kUnscaledStrip, width - x);
        for (int c = 0; c < 3; ++c) rows.of[c] = widen(c, picture.source[0].start + x, y, count, widened[c]);
        code.finish_unscaled(rows, picture, left + x, picture.shown[1].start + y, count, out);
      }
    }
  }

  // Gives where in `row` the frame's `column` went.
  const int16_t* widen(int component, int column, int y, int count, int16_t* row) const {
    const Plane& plane = planes.of[planes.places[component].plane];
    const CamberSamples samples = frame.components[component];
    const CamberTaps taps = row_taps(y, plane);
    const auto halved = [](int start, int length) {
      return CamberSpan{start / 2, (start + length + 1) / 2 - start / 2};
    };
    const float black = component == 0 ? picture.black : 128;
    const Widening widening = {samples.first + taps.first * samples.row_stride,
                               samples.first + taps.second * samples.row_stride,
                               static_cast<int16_t>(4 * taps.share),
                               samples.pixel_stride,
                               samples.row_stride,
                               static_cast<int16_t>(is_yuv ? black : 0),
                               halved(picture.source[0].start, picture.source[0].length)};
    if (plane.x_shift == 0) {
      code.widen(widening, column, count, row);
      return row;
    }
    const auto [first, length] = halved(column, count);
    code.widen_chroma(widening, first, length, row);
    return row + column % 2;
  }

  CamberTaps row_taps(int y, const Plane& plane) const {
    return camber_resize_taps(y, picture.shown[1].length, picture.source[1], plane.y_shift);
  }

  void project() const {
    Points points;
    Row components[3][3];
    Blend blend = {.outside = picture.fill < 0 ? nullptr : &points.outside, .is_yuv = is_yuv};
    for (int p = 0; p < planes.count; ++p) set_rows(blend, p, components[p], components[p], 0);
    Sites sites;
    for (int x = 0; x < picture.width; x += kStrip) {
      const int count = std::min(kStrip, picture.width - x);
      for (int y = 0; y < picture.height; ++y) {
        code.project(frame, picture, x, y, count, points);
        const auto [across, down] = drift(x + count / 2, y);
        for (int p = 0; p < planes.count; ++p) {
          const Plane& plane = planes.of[p];
          if (p < kUnlikePlanes) code.locate(plane, frame, points, count, sites);
          const int ahead = (down >> plane.y_shift) * plane.row_stride + (across >> plane.x_shift) * plane.pixel_stride;
          code.sample(plane, sites, ahead, count, components[p]);
        }
        code.finish(blend, picture, x, y, count, out);
      }
    }
  }

  // How far a pixel's source moves in the next few rows. A turned row crosses too many of the frame's for the
  // processor to foresee that. It is at most half the frame, so that it fits an int in bytes too.
  CamberWarpPixel drift(int x, int y) const {
    constexpr int kRowsAhead = 4;
    const CamberPoint here = camber_project(picture.matrix, x, y);
    const CamberPoint there = camber_project(picture.matrix, x, y + kRowsAhead);
    return {camber_nearest(there.x - here.x, -frame.width / 2, frame.width / 2),
            camber_nearest(there.y - here.y, -frame.height / 2, frame.height / 2)};
  }

  void set_rows(Blend& blend, int plane, const Row* above, const Row* below, float share) const {
    for (int c = 0; c < 3; ++c) {
      if (planes.places[c].plane != plane) continue;
      blend.above[c] = above + planes.places[c].index;
      blend.below[c] = below + planes.places[c].index;
      blend.share[c] = share;
    }
  }

  const Code& code;
  const CamberFrame& frame;
  const SourcePlanes& planes;
  const CamberPicture& picture;
  bool is_yuv;
  uint8_t* out;
};

const Code& code_for([[maybe_unused]] InstructionSet instructions) {
#ifdef __x86_64__
  if (instructions == InstructionSet::Avx512 && __builtin_cpu_supports("avx512vbmi")) return avx512_code();
  if (instructions >= InstructionSet::Avx2) return avx2_code();
#endif
  return portable_code();
}

}  // namespace

void write_picture(const FrameBuffers& frame, const FrameLayout& layout, const CamberPicture& picture,
                   InstructionSet instructions, uint8_t* out) {
  const CamberFrame samples = samples_of(frame, layout);
  const SourcePlanes planes = planes_of(frame, layout);
  const Code& code = code_for(instructions);
  if (std::min(planes.of[0].row_bytes, planes.of[planes.count - 1].row_bytes) < code.word_bytes) {
    for (int pixel = 0; pixel < picture.width * picture.height; ++pixel) {
      camber_write_pixel(&samples, &picture, pixel, out);
    }
    return;
  }
  const Writer writer = {code, samples, planes, picture, layout.facts().is_yuv, out};
  if (picture.has_matrix) return writer.project();
  writer.fill_margins();
  const auto keeps = [&](int axis) { return picture.source[axis].length == picture.shown[axis].length; };
  if (!keeps(0) || !keeps(1)) return writer.resize();
  if (samples.kind == CAMBER_RGB_FRAME && picture.channels_last && !picture.is_float) return writer.copy();
  writer.convert();
}

}  // namespace camber
