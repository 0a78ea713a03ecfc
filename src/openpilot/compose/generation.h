// What the ports of a model's files reveal of the openpilot that ran it.
#pragma once

#include <span>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber::openpilot {

// `given`, and for keys that it lacks, the settings of the files' generation. This is for options that a user has just
// given: those stored in an artifact or a tank are complete as they are.
Properties with_settings_of_generation(std::span<const Path> files, Properties given);

}  // namespace camber::openpilot
