// An RGB picture on which anti-aliased polygons are drawn.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/nv12.h"

namespace camber {

// In pixels, whose centres have whole coordinates.
struct Point {
  double x = 0;
  double y = 0;
};

using Polygon = std::vector<Point>;

struct Color {
  float red = 0;  // 0 to 255, as are green and blue
  float green = 0;
  float blue = 0;
  float opacity = 1;

  Color faded(double factor) const { return {red, green, blue, opacity * static_cast<float>(factor)}; }
};

Color mix(const Color& from, const Color& to, double share);

// A colour that changes between two rows, and is level beyond them.
struct Gradient {
  double first_row;
  Color first;
  double last_row;
  Color last;
};

class Canvas {
 public:
  explicit Canvas(ImageSize size);

  ImageSize size() const { return size_; }
  std::span<uint8_t> pixels() { return pixels_; }  // [height, width, 3]
  std::span<const uint8_t> pixels() const { return pixels_; }

  // The corners may lie anywhere. A polygon with one that is not finite is left out.
  void fill(const Polygon& polygon, const Gradient& paint);
  void fill(const Polygon& polygon, const Color& color) { fill(polygon, {0, color, 1, color}); }

 private:
  struct Columns {
    int64_t first = kMaxImageExtent + 1;
    int64_t last = -1;
  };

  void trace(Point from, Point to);
  void paint_row(int64_t row, const Color& color);

  ImageSize size_;
  std::vector<uint8_t> pixels_;

  // Between polygons, these are all zero and all empty.
  std::vector<int16_t> changes_;  // of coverage, from each pixel's left neighbour
  std::vector<Columns> touched_;  // by row
};

}  // namespace camber
