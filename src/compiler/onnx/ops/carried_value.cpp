#include "compiler/onnx/ops/carried_value.h"

#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

// A size may follow another value's, and so take a second trial to settle. After that it is taken to grow at each trip.
constexpr int kWideningsToSettle = 2;

Value as_scalar(ir::Graph& graph, const Size& size) { return filled(graph, {}, ir::position(size)); }

[[noreturn]] void refuse_change(const Value& from, const Value& to) {
  reject("a value changes from {} {} to {} {} between trips", name_of(from.dtype()), to_string(from.shape()),
         name_of(to.dtype()), to_string(to.shape()));
}

}  // namespace

CarriedValue::CarriedValue(ir::LoopBuilder& loop, const Value& counter, const Value& initial, std::vector<Room>& rooms)
    : loop_(loop), counter_(counter), initial_(initial), rooms_(rooms) {
  rooms_.resize(initial.rank());
  if (!changes()) {
    current_ = elements_ = loop.variable(initial);
    return;
  }
  ir::Graph& graph = *initial.graph;
  for (int axis = 0; axis < initial.rank(); ++axis) {
    if (rooms_[axis].changes()) sizes_[axis] = loop.variable(as_scalar(graph, initial.shape()[axis]));
  }
  const Sizes shape = shape_with(std::identity());
  elements_ = loop.unset_variable(initial.dtype(), shape.count().bound());
  const auto stored = [&](const Indices& at) { return elements_.at({flatten(at, shape)}); };
  current_ = initial_or(counter, ir::map(graph, shape, initial.dtype(), stored));
}

Sizes CarriedValue::shape_with(const std::function<Value(const Value& size)>& read) const {
  Sizes shape = initial_.shape();
  for (const auto& [axis, size] : sizes_) shape[axis] = stored_size(read(size), {0, rooms_[axis].bound});
  return shape;
}

// The variable starts unset, since filling it would touch the whole of its room.
Value CarriedValue::initial_or(const Value& done, const Value& later) const {
  if (initial_.size() == 0) return later;
  return ir::map(*later.graph, later.shape(), later.dtype(), [&](const Indices& at) {
    Indices inside = at;
    for (const auto& [axis, size] : sizes_) inside[axis] = clamp(at[axis], initial_.shape()[axis]);
    return select(only_element(done) < 1, initial_.at(inside), later.at(at));
  });
}

bool CarriedValue::make_room(const Value& next, int64_t trips) {
  if (next.dtype() != current_.dtype() || next.rank() != current_.rank()) refuse_change(current_, next);
  Shape bounds = current_.shape().bounds();
  bool has_widened = false;
  for (int axis = 0; axis < next.rank(); ++axis) {
    Room& room = rooms_[axis];
    const Size& size = next.shape()[axis];
    if (room.changes() ? size.bound() <= room.bound + room.growth
                       : are_equal(*next.graph, size, current_.shape()[axis]))
      continue;
    if (room.growth > 0) reject("a value grows by more at each trip, so it needs a known number of trips");
    if (++room.widenings > kWideningsToSettle) {
      bounds[axis] = 1;
      const auto most = static_cast<int64_t>(kMaxLoopBytes / std::max<size_t>(byte_size(next.dtype(), bounds), 1));
      room.growth = size.bound() - room.bound;
      room.bound = std::max(size.bound(), std::min(room.bound + checked_multiply(trips, room.growth), most));
    } else {
      room.bound = std::max({size.bound(), bounds[axis], int64_t{1}});
    }
    bounds[axis] = room.bound;
    has_widened = true;
  }
  return has_widened;
}

void CarriedValue::update(const Value& next) {
  if (next.dtype() != current_.dtype() || next.rank() != current_.rank()) refuse_change(current_, next);
  ir::Graph& graph = *next.graph;
  Sizes shape = current_.shape();
  for (int axis = 0; axis < next.rank(); ++axis) {
    const Size& size = next.shape()[axis];
    const Room& room = rooms_[axis];
    const bool fits = room.changes() ? demand_at_most(graph, size, room.bound, "a value must not outgrow its limit")
                                     : demand_equal(graph, size, shape[axis], "a state must keep its size").has_value();
    if (!fits) refuse_change(current_, next);
    if (!room.changes()) continue;
    shape[axis] = smaller(size, room.bound);
    loop_.update(sizes_.at(axis), as_scalar(graph, shape[axis]));
  }
  const auto element = [&](const Indices& at) { return next.at(at); };
  loop_.update(elements_, next.shape() == shape ? next : ir::map(graph, shape, next.dtype(), element));
}

Value CarriedValue::final_value() const {
  const Value last =
      loop_.final_value(elements_, shape_with([&](const Value& size) { return loop_.final_value(size, {}); }));
  return changes() ? initial_or(loop_.final_value(counter_, {}), last) : last;
}

}  // namespace camber::onnx
