// Recording what a model should give for one step from zeroed states.
#pragma once

#include "base/observer.h"
#include "compiler/model.h"

namespace camber {

// What integer inputs of more than a byte may be. Only 0 and 1 suit every mask and table, so they are for a model of
// which nothing is known.
enum class Integers : uint8_t { Small, ZeroOrOne };

// Writes seeded inputs and the interpreter's outputs, as two .npz files. The model has no free size.
void write_goldens(const Model& model, const Path& inputs, const Path& golden, Integers integers = Integers::Small);

// Whether another processor or a GPU may well round a value of this model to another level.
bool is_quantised(const Model& model);

enum class GoldenBy : uint8_t { Interpreter, Publisher };

// Writes such a model's `golden` again as `widened`, with how far float32's rounding can move each output. It takes
// several runs of the interpreter, side by side. The model has the inputs' sizes.
void add_roundings(const Model& model, const Path& inputs, const Path& golden, GoldenBy maker, const Path& widened,
                   const Observer& observer);

}  // namespace camber
