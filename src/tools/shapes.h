// Shapes as users write them, and the sizes at which tools try a model that leaves some free.
#pragma once

#include <string>
#include <vector>

#include "artifact/step_sizes.h"

namespace camber {

// From "1..8x3x48x32..2048".
struct ShapeBounds {
  Shape least;
  Shape most;
};
ShapeBounds parse_shape(const std::string& text);

// One for each input.
using InputShapes = std::vector<Shape>;

// Those that --shape gives by name. Other free sizes lie near the geometric mean of their bounds, where the model's
// checks allow.
InputShapes modest_shapes(const Interface& interface, const Properties& given = {});

// The accepted shapes that are nearest to these free sizes, if any are near.
std::optional<InputShapes> shapes_near(const Interface& interface, const std::vector<int64_t>& free_sizes);

std::vector<int64_t> modest_sizes(const Interface& interface);

// "x=2x3x48x256 y=2", for the inputs that have a free size.
std::string describe(const Interface& interface, const InputShapes& shapes);

// The options that compile the same model for just these shapes.
ModelOptions fixed_at(const InputShapes& shapes, const Interface& interface, ModelOptions options);

}  // namespace camber
