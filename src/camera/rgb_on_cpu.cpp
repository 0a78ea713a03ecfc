#include "camera/rgb_on_cpu.h"

#include <algorithm>
#include <utility>

#include "base/shape.h"
#include "camera/rgb_rows.h"
#include "camera/samples.h"

namespace camber {
namespace {

using namespace rows;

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

// Resizes some columns of one plane, and keeps the two latest rows of the frame.
class Resizer {
 public:
  void start(const Plane& plane, const CamberPicture& picture, int x, int count) {
    plane_ = &plane;
    count_ = count;
    kept_ = {-1, -1};
    const int padded = static_cast<int>(round_up(count, kMostLanes));
    for (int i = 0; i < padded; ++i) {
      const CamberTaps taps =
          camber_resize_taps(x + std::min(i, count - 1), picture.shown[0].length, picture.source[0], plane.x_shift);
      columns_.first_pick[i] = taps.first * plane.pixel_stride;
      columns_.second_pick[i] = taps.second * plane.pixel_stride;
      columns_.share[i] = taps.share;
    }
    choose_loads(padded);
  }

  // The components of both rows. Those of `next` are prefetched.
  std::pair<const Row*, const Row*> rows(const Code& code, CamberTaps taps, CamberTaps next) {
    const auto row = [&](int wanted, int spared, int next_row) {
      const int slot = kept_[0] == wanted || (kept_[1] != wanted && kept_[0] != spared) ? 0 : 1;
      if (std::exchange(kept_[slot], wanted) != wanted)
        code.resize(*plane_, wanted, next_row, columns_, count_, rows_[slot]);
      return rows_[slot];
    };
    return {row(taps.first, taps.second, next.first), row(taps.second, taps.first, next.second)};
  }

 private:
  // The picks come as offsets in the row. No load leaves its pixels.
  void choose_loads(int count) {
    auto& [first, second, share, first_load, second_load, loads] = columns_;
    const int pixel = plane_->pixel_stride;
    bool fits = plane_->row_bytes >= kWindowBytes;
    for (int i = 0; i < count; i += kWindowPixels)
      fits &= second[i + kWindowPixels - 1] + pixel - first[i] <= kWindowBytes;
    loads = fits ? Loads::Window : 2 * pixel <= kWordBytes ? Loads::Word : Loads::TwoWords;
    for (int i = 0; i < count; ++i) {
      const int lane = i % kWindowPixels;
      const int last = plane_->row_bytes - (fits ? kWindowBytes : kWordBytes);
      first_load[i] = fits && lane > 0 ? first_load[i - 1] : std::min(first[i], last);
      second_load[i] = loads == Loads::TwoWords ? std::min(second[i], last) : first_load[i];
      const int start = kOnlyLowByte + (fits ? 0 : lane * kWordBytes);
      first[i] = start + (first[i] - first_load[i]);
      second[i] = start + (second[i] - second_load[i]);
    }
  }

  Columns columns_;
  Row rows_[2][3];
  const Plane* plane_;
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
    Blend blend = {.is_yuv = is_yuv};
    const int strip = static_cast<int>(round_up(divide_up(width, divide_up(width, kStrip)), kMostLanes));
    for (int x = 0; x < width; x += strip) {
      const int count = std::min(strip, width - x);
      std::array<CamberTaps, 3> next;
      for (int p = 0; p < planes.count; ++p) {
        resizers[p].start(planes.of[p], picture, x, count);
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

  // Where the frame's pixels are the picture's, only chroma is interpolated, and integers do that exactly.
  void convert() const {
    const auto [left, width] = picture.shown[0];
    alignas(32) int16_t widened[3][kStrip + 4 * kMostLanes] = {};
    Unscaled rows = {.is_yuv = is_yuv};
    for (int y = 0; y < picture.shown[1].length; ++y) {
      for (int x = 0; x < width; x += kStrip) {
        const int count = std::min(kStrip, width - x);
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
    constexpr int kRun = 128;  // a turned run crosses many rows of the frame, which the next one needs too
    for (int x = 0; x < picture.width; x += kRun) {
      const int count = std::min(kRun, picture.width - x);
      for (int y = 0; y < picture.height; ++y) {
        code.project(frame, picture, x, y, count, points);
        for (int p = 0; p < planes.count; ++p) code.sample(planes.of[p], frame, points, count, components[p]);
        code.finish(blend, picture, x, y, count, out);
      }
    }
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
  if (instructions >= InstructionSet::Avx2) return avx2_code();
#endif
  return portable_code();
}

}  // namespace

void write_picture(const FrameBuffers& frame, const FrameLayout& layout, const CamberPicture& picture,
                   InstructionSet instructions, uint8_t* out) {
  const CamberFrame samples = samples_of(frame, layout);
  const SourcePlanes planes = planes_of(frame, layout);
  if (planes.of[planes.count - 1].row_bytes < kWordBytes || planes.of[0].row_bytes < kWordBytes) {
    for (int pixel = 0; pixel < picture.width * picture.height; ++pixel) {
      camber_write_pixel(&samples, &picture, pixel, out);
    }
    return;
  }
  const Writer writer = {code_for(instructions), samples, planes, picture, layout.facts().is_yuv, out};
  if (picture.has_matrix) return writer.project();
  writer.fill_margins();
  const auto keeps = [&](int axis) { return picture.source[axis].length == picture.shown[axis].length; };
  keeps(0) && keeps(1) ? writer.convert() : writer.resize();
}

}  // namespace camber
