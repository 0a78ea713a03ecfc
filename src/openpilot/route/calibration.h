// How a camera is mounted, from the direction in which a driving model sees it travel.
#pragma once

#include <functional>

#include "openpilot/route/player.h"

namespace camber::replay {

struct CalibrationEstimate {
  Calibration angles;  // rounded to what five decimals hold, so that giving them again gives the same bits
  int64_t steps = 0;   // that it rests on
  bool is_rough = false;
};

// Plays the start of the footage a few times, and leaves the player reset. A model with no `pose`, or footage with no
// fast and straight driving, is bad input.
CalibrationEstimate estimate_calibration(Player& player, const std::vector<Clip>& clips, FootageOptions options,
                                         const std::function<void(int64_t done, int64_t total)>& progress);

}  // namespace camber::replay
