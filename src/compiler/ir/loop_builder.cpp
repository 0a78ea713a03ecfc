#include "compiler/ir/loop_builder.h"

#include "compiler/ir/access.h"

namespace camber::ir {

LoopBuilder::LoopBuilder(const Value& condition, bool is_branch)
    : graph_(*condition.graph), number_(static_cast<int>(graph_.loops.size())) {
  ensure(condition.dtype() == DType::Bool && condition.size() == 1, "a condition is one bool");
  graph_.loops.push_back({std::exchange(graph_.open_loop, number_), is_branch});
  condition_ = add(Carried{number_, true}, DType::Bool, {}, condition.id);
}

void LoopBuilder::close() {
  if (graph_.open_loop == number_) graph_.open_loop = graph_.loops[number_].parent;
}

Value LoopBuilder::add(Primitive primitive, DType dtype, const Sizes& shape, NodeId source) const {
  if (shape.count() == 0) return filled(graph_, shape, literal(dtype, 0));
  const Expr result = load(source, dtype, dense_offset(shape));
  return {&graph_, graph_.add({.primitive = std::move(primitive), .dtype = dtype, .shape = shape, .result = result})};
}

Value LoopBuilder::variable(const Value& initial) {
  return add(Carried{number_}, initial.dtype(), initial.shape(), initial.id);
}

Value LoopBuilder::unset_variable(DType dtype, int64_t capacity) {
  return {&graph_,
          graph_.add({.primitive = Carried{number_}, .dtype = dtype, .shape = {std::max<int64_t>(capacity, 1)}})};
}

// Through a copy, since `value` may be a variable that another update is about to change.
void LoopBuilder::update(const Value& variable, const Value& value, const Index& start) {
  if (value.size() == 0) return;
  const Value copy = add(Map{}, value.dtype(), value.shape(), value.id);
  const Value update = add(Update{number_}, value.dtype(), value.shape(), copy.id);
  graph_[update.id].operands = {{value.shape(), load(variable.id, value.dtype(), start + dense_offset(value.shape()))}};
}

Value LoopBuilder::final_value(const Value& variable, const Sizes& shape) const {
  return add(Final{number_}, variable.dtype(), shape, variable.id);
}

}  // namespace camber::ir
