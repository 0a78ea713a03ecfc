// What the `meta` head says over time: whether hard braking is ahead, and how likely the driver is to take over.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "openpilot/step/result.h"

namespace camber::openpilot {

// Numbered as in openpilot's messages.
enum class Confidence : uint8_t { Red = 0, Yellow = 1, Green = 2 };

class Warnings {
 public:
  // Adds hard_brake and confidence to `result`, which has a `meta` head.
  explicit Warnings(Result& result);

  // Reads the head as it now is.
  void update(int64_t frame_id);
  void reset() { history_ = {}; }

 private:
  // `meta` predicts these, in this order, for each of 2, 4, 6, 8 and 10 s ahead. The numbers are in m/s^2.
  enum class Event : uint8_t { GasDisengage, BrakeDisengage, SteerOverride, Braking3, Braking4, Braking5 };
  static constexpr size_t kHorizons = 5;
  using ByHorizon = std::array<float, kHorizons>;

  // Oldest first.
  struct History {
    std::array<float, 5> braking5 = {};
    std::array<float, 2> braking3 = {};
    std::array<ByHorizon, kHorizons> takeovers = {};
  };

  float chance_of(Event event, size_t horizon) const;
  ByHorizon takeover_chances() const;
  bool expects_hard_braking() const;
  Confidence confidence() const;

  std::span<const float> meta_;
  std::span<uint8_t> hard_brake_;
  std::span<Confidence> confidence_;
  History history_;
};

}  // namespace camber::openpilot
