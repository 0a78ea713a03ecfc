// How each named part of an openpilot model's output is encoded. The compiler checks heads against this, and the
// parser decodes by it.
#pragma once

#include <string_view>
#include <vector>

#include "artifact/plan.h"

namespace camber::openpilot {

enum class Encoding : uint8_t {
  Plain,
  Sigmoid,
  Softmax,   // along the last axis
  Gaussian,  // all the means, then all the logarithms of their deviations
  Mixture,   // for each hypothesis: a Gaussian, then one logit for each selection
};

struct HeadFormat {
  Encoding encoding = Encoding::Plain;
  Shape shape;  // of the decoded values; of one hypothesis in a mixture
  int64_t hypotheses = 1;
  int64_t selections = 0;

  bool has_deviations() const { return encoding == Encoding::Gaussian || encoding == Encoding::Mixture; }
  int64_t length() const;
};

// An unknown head is plain. A known head of a length that it never has is bad input.
HeadFormat format_of(const OutputSlice& head, Pipeline pipeline);

// Null if there is none of that name.
const OutputSlice* find_head(const std::vector<OutputSlice>& heads, std::string_view name);

}  // namespace camber::openpilot
