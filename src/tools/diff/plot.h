// Plots over time, as SVG that stretches to any width inside labels that do not.
#pragma once

#include <string>

#include "tools/diff/report.h"

namespace camber::diff {

// An output's difference on a logarithmic axis, with its tolerance and the frames past it.
std::string difference_plot(const Timeline& frames, const Output& output);

// Likewise for a quantity, which has no tolerance.
std::string difference_plot(const Timeline& frames, const Difference& difference);

std::string values_plot(const Timeline& frames, const Values& values);

// A bar as long as the recording, marked where the output is past its tolerance.
std::string past_strip(const Output& output);

}  // namespace camber::diff
