// Draws what a driving model sees, in the geometry of openpilot's own display.
#pragma once

#include "openpilot/overlay/projection.h"
#include "openpilot/step/result.h"

namespace camber {

// The distance ahead of point `index` of a lane line or a road edge, in metres.
inline constexpr int kLinePoints = 33;
constexpr double distance_of_point(int index) {
  return 192.0 * index * index / ((kLinePoints - 1) * (kLinePoints - 1));
}

// The path, lane lines, road edges and leads, or those of them that `result` has.
void draw_heads(const openpilot::Result& result, const Projection& projection, double camera_height, Canvas& canvas);

struct PathStyle {
  Color color;
  double rail_half_width = 0;  // in metres
};

// The whole of the plan's path alone, as a tint between two rails, so that another shows through it.
void draw_path_outline(const openpilot::Result& result, const Projection& projection, double camera_height,
                       const PathStyle& style, Canvas& canvas);

}  // namespace camber
