// A driver-monitoring model behind the ports that every one of them gets.
#pragma once

#include "openpilot/compose/roles.h"
#include "openpilot/model/settings.h"

namespace camber::openpilot {

Model compose_driver_monitor(Part part, const Settings& settings);

}  // namespace camber::openpilot
