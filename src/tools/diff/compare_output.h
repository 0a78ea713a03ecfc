// Comparing one output over all the frames, holding only a piece of it at a time.
#pragma once

#include "tools/diff/alignment.h"
#include "tools/diff/report.h"

namespace camber::diff {

struct Tolerances {
  Tolerance floats;
  std::optional<Tolerance> own;  // without it, integers and bools must be equal
};

// `speeds` has the car's for each frame, or is empty.
Output compare_output(const std::string& name, const Alignment& rows, const Timeline& frames,
                      const Tolerances& tolerances, std::span<const double> speeds);

// One element's value in each frame.
std::vector<double> element_over_time(const Rows& rows, const std::string& name, int64_t element);

}  // namespace camber::diff
