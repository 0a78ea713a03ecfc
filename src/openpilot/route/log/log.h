// What one segment's log says of the car and its cameras. Times are in nanoseconds since the device started.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/files.h"
#include "camera/geometry.h"
#include "openpilot/route/route.h"

namespace camber::replay {

template <class Value>
struct Sample {
  int64_t time = 0;
  Value value = {};
  int64_t order = 0;  // in the file, which settles a tie
};

// In the order of time.
template <class Value>
using Series = std::vector<Sample<Value>>;

// Which frame is at a place in a camera's file.
struct FrameIndex {
  int32_t segment = 0;  // as the encoder counts, which may have started before the route did
  int64_t place = 0;
  uint32_t id = 0;
  int64_t start = 0;  // of its exposure, or in a log without those times, what its id implies
  int64_t ready = 0;  // the earliest that a model could take it
};

// One of the car's own model.
struct ModelStep {
  uint32_t frame_id = 0;
  int64_t time = 0;  // at which it read the other messages
  int64_t next_desire = 0;

  auto operator<=>(const ModelStep&) const = default;
};

struct Log {
  Series<Calibration> calibration;
  Series<float> height;
  Series<float> speed;
  Series<float> lateral_delay;
  Series<float> steering_delay;  // the car's nominal one
  Series<float> longitudinal_delay;
  Series<bool> right_hand_drive;
  Series<int64_t> planned_desire;  // until 0.9.5 a planner chose it, and not modeld
  std::vector<ModelStep> steps;    // in the order of their frames
  std::array<std::vector<FrameIndex>, kCameraCount> indices;
  std::optional<ImageSize> road_size;  // that its sensor gives

  int64_t messages = 0;  // of the kinds above
  int64_t first_time = 0;
  int64_t last_time = 0;
  bool is_cut_off = false;
};

// A value that no car could have, such as NaN, is passed over. A damaged or oversized log is bad input.
Log read_log(const Path& path);

}  // namespace camber::replay
