// Where things on the road appear in a camera's picture.
#pragma once

#include <optional>
#include <span>

#include "camera/geometry.h"
#include "openpilot/overlay/canvas.h"

namespace camber {

// In metres from the camera, in the calibrated frame.
struct Place {
  double ahead = 0;
  double right = 0;
  double down = 0;
};

inline constexpr double kUsualCameraHeight = 1.22;

class Projection {
 public:
  explicit Projection(const Intrinsics& camera, const Calibration& calibration = {});

  // Nothing for a place that is behind the camera.
  std::optional<Point> operator()(const Place& place) const;

  // A band along `line`, as far as it can be seen.
  Polygon ribbon(std::span<const Place> line, double half_width) const;

  // The same between `line` plus and minus `half`. Beyond `shrinks_until` metres, it keeps its size in the picture.
  Polygon band(std::span<const Place> line, const Place& half, double shrinks_until) const;

 private:
  WarpMatrix matrix_;
};

}  // namespace camber
