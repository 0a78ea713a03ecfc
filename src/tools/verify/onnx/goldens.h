// Recording what a model should give for one step from zeroed states.
#pragma once

#include "compiler/model.h"

namespace camber {

// Writes seeded inputs and the interpreter's outputs, as two .npz files.
void write_goldens(const Model& model, const Path& inputs, const Path& golden);

}  // namespace camber
