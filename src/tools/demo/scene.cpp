#include "tools/demo/scene.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace camber::demo {
namespace {

struct Wave {
  double amplitude;
  double rate;  // radians for each metre
  double phase;

  // Order -1 is an integral.
  double derivative(int order, double position) const {
    return amplitude * std::pow(rate, order) * std::sin(rate * position + phase + order * std::numbers::pi / 2);
  }
};

}  // namespace

// SplitMix64's finaliser, over both numbers.
double chance(uint64_t seed, uint64_t key) {
  const auto scrambled = [](uint64_t bits) {
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  };
  return static_cast<double>(scrambled(scrambled(seed) + key) >> 11) * 0x1p-53;
}

std::optional<double> Scene::lead_distance() const {
  const auto lead = std::ranges::find(cars, 0, &Car::lane);
  return lead == cars.end() ? std::nullopt : std::optional(lead->ahead);
}

Scene scene_of(uint64_t seed, double seconds) {
  uint64_t key = 0;
  const auto between = [&](double low, double high) { return std::lerp(low, high, chance(seed, key++)); };
  const auto wave = [&](double amplitude, double shortest, double longest) {
    return Wave{amplitude, 2 * std::numbers::pi / between(shortest, longest), between(0, 2 * std::numbers::pi)};
  };
  const double position = kSpeed * seconds;
  const Wave bends = wave(between(0.001, 0.003), 600, 1200);
  const Wave weaving = wave(between(0.2, 0.7), 180, 400);
  const Road road = {weaving.derivative(0, position), weaving.derivative(1, position), bends.derivative(0, position),
                     bends.derivative(1, position), between(3.2, 3.9)};

  Scene scene = {seed, position, bends.derivative(-1, position) - road.heading, road};
  for (int lane = -1; lane <= 1; ++lane) {
    const double usual_gap = between(25, 55);
    const double gap = usual_gap + wave(10, 300, 700).derivative(0, position);
    if (between(0, 1) < (lane == 0 ? 0.7 : 0.45)) scene.cars.push_back({gap, lane});
  }
  return scene;
}

}  // namespace camber::demo
