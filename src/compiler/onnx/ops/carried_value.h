// A value that a loop carries from trip to trip, and whose sizes may change on the way.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

// What trial trips have shown of one axis.
struct Room {
  int widenings = 0;
  int64_t bound = 0;
  int64_t growth = 0;  // the most that one trip adds

  bool changes() const { return widenings > 0; }
};

class CarriedValue {
 public:
  // `counter` is the loop's variable that counts the trips done. `rooms` has one for each axis, and outlives this.
  CarriedValue(ir::LoopBuilder& loop, const Value& counter, const Value& initial, std::vector<Room>& rooms);

  const Value& current() const { return current_; }

  // Widens the rooms, so that a value like `next` fits after any of so many trips. If it had to, the loop must be built
  // again.
  bool make_room(const Value& next, int64_t trips);

  void update(const Value& next);
  Value final_value() const;

 private:
  bool changes() const { return std::ranges::any_of(rooms_, &Room::changes); }
  Sizes shape_with(const std::function<Value(const Value& size)>& read) const;
  Value initial_or(const Value& done, const Value& later) const;

  ir::LoopBuilder& loop_;
  Value counter_;
  Value initial_;
  std::vector<Room>& rooms_;
  std::map<int, Value> sizes_;  // the variables of the axes that change
  Value elements_;
  Value current_;
};

}  // namespace camber::onnx
