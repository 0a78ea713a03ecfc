// A made-up drive along the middle one of three lanes, on level ground. Lengths are in metres.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace camber::demo {

inline constexpr double kSpeed = 25;  // m/s

// A number in [0, 1) that follows from its arguments alone, on every machine.
double chance(uint64_t seed, uint64_t key);

struct Road {
  // How far to the right of the camera the middle of its lane is, and that distance's derivatives along the way.
  double offset = 0;
  double heading = 0;
  double curvature = 0;
  double curvature_rate = 0;
  double lane_width = 0;

  double middle_at(double ahead) const {
    return offset + ahead * (heading + ahead * (curvature / 2 + ahead * curvature_rate / 6));
  }

  // Lines 0 to 3, from the left.
  double beside_middle(int line) const { return (line - 1.5) * lane_width; }
};

struct Car {
  double ahead = 0;
  int lane = 0;  // -1 to 1, from the left
};

struct Scene {
  uint64_t seed = 0;  // for the light, the colours and the trees
  double travelled = 0;
  double bearing = 0;  // of the road, in radians, which moves the hills
  Road road;
  std::vector<Car> cars;

  std::optional<double> lead_distance() const;
};

Scene scene_of(uint64_t seed, double seconds);

}  // namespace camber::demo
