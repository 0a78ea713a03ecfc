#include "openpilot/overlay/projection.h"

#include <algorithm>
#include <cmath>

namespace camber {

// A view with a focal length of 1 has rays for pixels.
Projection::Projection(const Intrinsics& camera, const Calibration& calibration)
    : matrix_(warp_matrix(camera, {1, 0, 0}, calibration)) {}

std::optional<Point> Projection::operator()(const Place& place) const {
  const auto row = [&](int i) {
    return matrix_[3 * i] * place.right + matrix_[3 * i + 1] * place.down + matrix_[3 * i + 2] * place.ahead;
  };
  if (place.ahead < 0 || row(2) < 1e-6) return std::nullopt;
  return Point{row(0) / row(2), row(1) / row(2)};
}

Polygon Projection::ribbon(std::span<const Place> line, double half_width) const {
  return band(line, {.right = half_width}, INFINITY);
}

Polygon Projection::band(std::span<const Place> line, const Place& half, double shrinks_until) const {
  Polygon outline;
  Polygon right_side;
  for (const auto& [ahead, right, down] : line) {
    const double scale = std::max(1.0, ahead / shrinks_until);
    const std::optional<Point> left_point = (*this)({ahead, right - scale * half.right, down - scale * half.down});
    const std::optional<Point> right_point = (*this)({ahead, right + scale * half.right, down + scale * half.down});
    if (!left_point || !right_point) continue;
    outline.push_back(*left_point);
    right_side.push_back(*right_point);
  }
  outline.insert(outline.end(), right_side.rbegin(), right_side.rend());
  return outline;
}

}  // namespace camber
