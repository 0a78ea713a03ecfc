// What the car's own model published, under the names and in the shapes of a replay's results.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/files.h"

namespace camber::replay {

struct PublishedHead {
  const char* name;
  std::vector<std::optional<float>> values;  // a release publishes only some
};

struct PublishedStep {
  uint32_t frame_id = 0;
  std::vector<PublishedHead> heads;  // the same at every step
};

// Visits the steps in the log's order, and returns whether it is cut off. A qlog has only the action.
bool read_published_steps(const Path& log, const std::function<void(const PublishedStep&)>& visit);

}  // namespace camber::replay
