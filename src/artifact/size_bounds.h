// What an interface says of its sizes, whatever the step.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "artifact/plan.h"

namespace camber {

struct SizeBounds {
  int64_t least = 0;
  int64_t most = 0;
};

// The arithmetic kinds, from Add on. A result that overflows is bad input.
int64_t apply(SizeOperation::Kind kind, int64_t a, int64_t b);

// Rejects operations, checks and axes that do not fit each other, and arithmetic that any step could overflow.
// The rest of this file, and StepSizes, take only an interface that has passed.
void check_sizes(const Interface& interface);

inline bool has_free_sizes(const Interface& interface) {
  return std::ranges::count(interface.sizes, SizeOperation::Kind::Free, &SizeOperation::kind) > 0;
}

bool is_reported(const Interface& interface, const TensorSpec& spec, size_t axis);

// The first axis whose size the data decides.
std::optional<size_t> bounded_axis(const Interface& interface, const TensorSpec& spec);

// No step has a smaller size on any axis.
Shape least_shape(const Interface& interface, const TensorSpec& spec);

std::string to_string(const SizeBounds& bounds);                             // "1..8", or "3"
std::string shape_text(const Interface& interface, const TensorSpec& spec);  // "[1..8,3,48,32..2048]"

// Lets the data decide that axis of an output whose shape was fixed. It comes last in the report's sizes.
void report_axis(Interface& interface, size_t output, size_t axis);

}  // namespace camber
