// Decodes a model's output vector into the keys that openpilot's own parser gives, in the same shapes.
#pragma once

#include <span>
#include <vector>

#include "openpilot/model/heads.h"
#include "openpilot/step/result.h"

namespace camber::openpilot {

class Parser {
 public:
  // Adds each head's fields to `result`, where parse() will write them.
  Parser(const std::vector<OutputSlice>& heads, Pipeline pipeline, Result& result);

  // `raw` covers every head. Allocates nothing.
  void parse(std::span<const float> raw) const;

 private:
  struct Gaussian {
    std::span<float> means;
    std::span<float> deviations;
  };

  struct Head {
    size_t start = 0;
    size_t length = 0;
    HeadFormat format;
    Gaussian decoded;     // an encoding with no deviations has only the means
    Gaussian hypotheses;  // of a mixture
    std::span<float> weights;
  };

  static void parse_mixture(const Head& head, std::span<const float> encoded);

  std::vector<Head> heads_;
  std::span<float> plan_;
  std::span<const float> plan_correction_;  // the means of `planplus`, which add to the plan's
};

}  // namespace camber::openpilot
