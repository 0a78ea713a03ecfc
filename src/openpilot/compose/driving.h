// The queues that openpilot's host code keeps for a driving model, as states of the graph.
#pragma once

#include <vector>

#include "openpilot/compose/roles.h"
#include "openpilot/model/settings.h"

namespace camber::openpilot {

// The first part reads the cameras. Any others are its policies.
Model compose_driving(const std::vector<Part>& parts, const Settings& settings);

}  // namespace camber::openpilot
