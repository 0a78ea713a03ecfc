// What the values of openpilot's outputs mean. An output is known by its name and its shape together.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/shape.h"

namespace camber::diff {

// Neighbouring columns of an output's last axis that share a unit.
struct Part {
  std::string name;
  std::string unit;
  int64_t start = 0;
  int64_t stop = 0;
};

// A number that follows from one frame of an output. `speed` is the car's, in m/s.
struct Derived {
  std::string name;
  std::string unit;
  std::function<double(std::span<const float> frame, double speed)> value;
};

struct Meaning {
  std::string unit;  // of every value; empty if there are parts, or it is unknown
  std::vector<Part> parts;
  std::vector<Derived> derived;

  std::string unit_at(int64_t column) const;
};

// `shape` is that of one frame.
Meaning meaning_of(std::string_view output, const Shape& shape);

inline constexpr const char* kPlan = "plan";
bool is_plan(std::string_view output, const Shape& shape);

}  // namespace camber::diff
