// Seeded random inputs that suit the use that a model makes of them.
#pragma once

#include <map>
#include <set>

#include "compiler/model.h"

namespace camber {

inline constexpr int kMostSteps = 10'000;

// What a graph shows of the values that one input may hold.
struct InputUse {
  std::optional<ir::Interval> indices;  // that lie inside every table that it indexes
  std::optional<int> unmasked;          // it is a mask of 0 and 1, and the other value hides an element
  std::set<int> tested;                 // the values that it is compared with
};

class InputDraws {
 public:
  // The model has no free size.
  explicit InputDraws(const Model& model);

  // The same on every machine. Every other seed is positive, so that a root or a logarithm gives more than NaN.
  std::vector<Tensor> for_step(int seed, int step) const;

 private:
  Interface interface_;
  std::map<std::string, InputUse> uses_;
};

}  // namespace camber
