// A file of expected outputs. That of a quantised model may also say how far float32's rounding can move them, which
// whoever checks an artifact against it has no model to work out.
#pragma once

#include "base/files.h"
#include "tools/verify/comparison.h"

namespace camber {

struct Golden {
  std::vector<Tensor> outputs;
  std::vector<std::vector<Tensor>> rounded_runs;  // each has all the outputs; see Roundings

  Roundings roundings_of(size_t output) const;
};

// The outputs are found as load_inputs() finds inputs.
Golden read_golden(const Path& npz, const Interface& interface);

void write_golden(const Path& npz, const Interface& interface, const Golden& golden);

}  // namespace camber
