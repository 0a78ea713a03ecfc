// Rewrites the files of any openpilot generation into one graph that keeps its own history.
#pragma once

#include <vector>

#include "compiler/model.h"

namespace camber {

// `parts` is one driving or driver-monitoring model, or a vision model and one or two policies in any order.
// The result has the ports of openpilot/model/ports.h, and then whatever other inputs and outputs the parts have.
Model compose_openpilot(
    std::vector<Model> parts, const Properties& settings, const NoteSink& note = [](const std::string&) {});

}  // namespace camber
