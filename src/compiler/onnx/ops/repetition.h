// Runs a body again and again, for Loop, Scan and the recurrent layers: as a loop, or unrolled where that is quicker.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

struct Trip {
  Values carried;    // to the next
  Values collected;  // into a tensor with a row for each trip
  std::optional<Value> goes_on;
};

struct Repetition {
  std::optional<Value> most_trips;  // an integer
  std::optional<Value> starts;      // a bool; only if there is one does a trip say whether another follows
  Values initial;
  int64_t nodes = 1;  // roughly, in a trip
  std::function<Trip(const Value& number, const Values& carried)> take_trip;
  bool may_resize = false;  // what is carried
};

// Gives what is carried after the last trip, and then what was collected.
Values repeat(Call& call, const Repetition& repetition);

// The item of an axis that a trip reads, counted from either end.
Value item_for(Call& call, const Value& number, const Value& x, int axis, bool backwards = false);

inline Value reversed(const Value& x, int axis) { return slice(x, axis, x.shape()[axis] - 1, x.shape()[axis], -1); }

}  // namespace camber::onnx
