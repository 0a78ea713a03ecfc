// Telling a publisher, or whoever updates, that a program written for one version may not fit the next.
#pragma once

#include "tank/record.h"

namespace camber::tank {

// A sentence on how the inputs, outputs and heads differ, if they do.
std::optional<std::string> interface_changes(const Selector& earlier, const Interface& before, const Selector& later,
                                             const Interface& after);

}  // namespace camber::tank
