// Comparing two recordings: .npz files with an array for each output, and a row for each frame.
#pragma once

#include <functional>

#include "base/files.h"
#include "tools/diff/report.h"

namespace camber::diff {

// A pattern is an output's name, or has a shell's wildcards.
struct OwnTolerance {
  std::string pattern;
  Tolerance tolerance;
};

struct Options {
  Tolerance tolerance = {1e-4, 1e-4};        // for floats
  std::vector<OwnTolerance> own_tolerances;  // the last that matches wins
  std::vector<std::string> only;             // patterns; none chooses every output
  std::vector<std::string> ignore;
  bool by_row = false;
  bool allow_missing = false;
  bool with_values = false;  // fills in Output::values, by reading each output again
  std::function<void(int done, int total)> progress;
};

// Files with nothing to compare are bad input.
Report compare_recordings(const Path& a, const Path& b, const Options& options);

}  // namespace camber::diff
