// Edges add signed changes of coverage to the pixels that they cross, on several scan lines to a row. A running sum
// along the row then gives each pixel's coverage, with no sorting.
#include "openpilot/overlay/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

namespace camber {
namespace {

constexpr int kLinesPerRow = 16;
constexpr int kStepsPerPixel = 64;
constexpr int kCovered = kLinesPerRow * kStepsPerPixel;
constexpr double kFarthest = 1e100;  // differences and products of coordinates stay finite
constexpr int kOpaque = 256;

// In 16 bits, which vectorises well.
void blend(uint8_t* pixels, int64_t count, std::array<int, 3> levels, int share) {
  for (int64_t i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) {
      pixels[3 * i + c] =
          static_cast<uint16_t>(pixels[3 * i + c] * (kOpaque - share) + levels[c] * share + kOpaque / 2) / kOpaque;
    }
  }
}

}  // namespace

Color mix(const Color& from, const Color& to, double share) {
  const auto between = [&](float a, float b) {
    return std::lerp(a, b, static_cast<float>(std::clamp(share, 0.0, 1.0)));
  };
  return {between(from.red, to.red), between(from.green, to.green), between(from.blue, to.blue),
          between(from.opacity, to.opacity)};
}

Canvas::Canvas(ImageSize size)
    : size_(size),
      pixels_(3 * size.width * size.height),
      changes_((size.width + 2) * size.height),
      touched_(size.height) {}

void Canvas::fill(const Polygon& polygon, const Gradient& paint) {
  const auto is_finite = [](Point point) { return std::abs(point.x) < kFarthest && std::abs(point.y) < kFarthest; };
  if (!std::ranges::all_of(polygon, is_finite)) return;
  for (size_t i = 0; i < polygon.size(); ++i) trace(polygon[i], polygon[(i + 1) % polygon.size()]);
  const double rows = paint.last_row - paint.first_row;
  for (int64_t row = 0; row < size_.height; ++row) {
    if (touched_[row].last < 0) continue;
    const double share = (static_cast<double>(row) - paint.first_row) / rows;
    paint_row(row, mix(paint.first, paint.last, std::isnan(share) ? 0 : share));
  }
}

void Canvas::trace(Point from, Point to) {
  const int sign = from.y < to.y ? 1 : -1;
  if (sign < 0) std::swap(from, to);
  const auto first_line_below = [&](double y) {
    return static_cast<int64_t>(
        std::ceil(std::clamp(y + 0.5, 0.0, static_cast<double>(size_.height)) * kLinesPerRow - 0.5));
  };
  for (int64_t line = first_line_below(from.y), end = first_line_below(to.y); line < end; ++line) {
    const double y = (static_cast<double>(line) + 0.5) / kLinesPerRow - 0.5;
    const double x = from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
    const auto steps =
        static_cast<int64_t>(std::clamp(x + 0.5, 0.0, static_cast<double>(size_.width)) * kStepsPerPixel);
    const int64_t row = line / kLinesPerRow;
    const int64_t column = steps / kStepsPerPixel;
    int16_t* change = &changes_[row * (size_.width + 2) + column];
    change[0] += sign * (kStepsPerPixel - steps % kStepsPerPixel);
    change[1] += sign * (steps % kStepsPerPixel);
    touched_[row] = {std::min(touched_[row].first, column), std::max(touched_[row].last, column + 1)};
  }
}

void Canvas::paint_row(int64_t row, const Color& color) {
  const auto [first, last] = std::exchange(touched_[row], {});
  int16_t* changes = &changes_[row * (size_.width + 2)];
  uint8_t* pixels = &pixels_[3 * row * size_.width];
  const auto level = [](float value) { return static_cast<int>(std::lround(std::clamp(value, 0.0F, 255.0F))); };
  const std::array<int, 3> levels = {level(color.red), level(color.green), level(color.blue)};
  const int opacity = color.opacity > 0 ? static_cast<int>(std::min(color.opacity, 1.0F) * kOpaque) : 0;
  int coverage = 0;
  for (int64_t x = first, end = std::min(last, size_.width); x < end;) {
    coverage += changes[x];
    const int64_t next = std::find_if(changes + x + 1, changes + end, std::identity()) - changes;
    blend(pixels + 3 * x, next - x, levels, std::min(std::abs(coverage), kCovered) * opacity / kCovered);
    x = next;
  }
  std::fill(changes + first, changes + last + 1, 0);
}

}  // namespace camber
