// The sizes at which an artifact is compared with the interpreter.
#pragma once

#include "tools/shapes.h"

namespace camber {

struct TrialShapes {
  std::vector<InputShapes> tried;
  std::vector<InputShapes> too_costly;  // for the interpreter
};

// Both ends of the bounds, each free size alone at its upper end, and two sizes between, as near as the model takes
// them. A model of fixed sizes has just its own.
TrialShapes trial_shapes(const Interface& interface, const Variant& variant);

}  // namespace camber
