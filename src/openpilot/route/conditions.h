// What a step needs to know of the car, besides its frames, and how a person or a spreadsheet writes it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "openpilot/step/driving.h"

namespace camber::replay {

struct Conditions {
  Calibration calibration;
  std::optional<double> speed;
  int64_t desire = 0;
  bool right_hand_drive = false;
  double lateral_delay = openpilot::DrivingStep().lateral_delay;
  double longitudinal_delay = openpilot::DrivingStep().longitudinal_delay;
  std::optional<uint32_t> frame_id;
};

// Those that a log or the user gives.
struct KnownConditions {
  std::optional<Calibration> calibration;
  std::optional<double> speed;
  std::optional<int64_t> desire;
  std::optional<bool> right_hand_drive;
  std::optional<double> lateral_delay;
  std::optional<double> steering_delay;  // which stands in for that
  std::optional<double> longitudinal_delay;
};

// One column of per-frame data.
struct Quantity {
  std::string_view name;
  std::string_view aliases;  // with spaces between
  std::string_view units;    // likewise: what may follow its name in a header

  // `conditions` holds the last frame's value. A rejection is worded to follow the text.
  void (*read)(std::string_view text, Conditions& conditions);
};

std::span<const Quantity> quantities();

// Case, spaces and punctuation do not count: "Lateral delay (s)" is lateral_delay. Null if it is none of them.
const Quantity* quantity_named(std::string_view column);

// The one whose name starts `column` or the last part of its path, as in "speed_mph" and "carState.vEgo", or null.
const Quantity* quantity_resembling(std::string_view column);

// By name or by openpilot's number. A rejection is worded to follow the text.
int64_t desire_in(std::string_view text);

}  // namespace camber::replay
