// The messages of an rlog or a qlog, one at a time.
#pragma once

#include <functional>

#include "base/files.h"
#include "openpilot/route/log/wire.h"

namespace camber::replay {

// Visits each whole message, and returns whether the log is cut off after them. Damage is bad input. That, and
// whatever `visit` rejects, is reported under the log's name.
bool read_events(const Path& log, const std::function<void(wire::Event::Reader)>& visit);

}  // namespace camber::replay
