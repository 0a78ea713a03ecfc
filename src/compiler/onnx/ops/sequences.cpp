#include "compiler/onnx/ops/sequences.h"

#include <algorithm>

namespace camber::onnx {
namespace {

Value token_for(Call& call, std::optional<Values> items) {
  // Each change copies the list, so long ones count towards the limit on unrolling.
  constexpr int64_t kItemsPerNode = 128;
  if (items) call.translation().count_unrolled(std::ssize(*items) / kItemsPerNode);
  const Value token = filled(call.graph(), {}, ir::literal(DType::Bool, 0));
  call.translation().containers.emplace(token.id, std::move(items));
  return token;
}

bool is_absent(Call& call, const Value& x) {
  return call.translation().is_container(x) && !call.translation().containers.at(x.id);
}

const Values& items_of(Call& call, const Value& x) {
  if (call.translation().is_container(x)) {
    if (const std::optional<Values>& items = call.translation().containers.at(x.id)) return *items;
  }
  reject("expected a sequence whose length is known at compile time");
}

const Values& sequence_input(Call& call) { return items_of(call, call.any_input(0)); }

// Input `i`, counted from the end if it is negative. It may be at most `last`.
int64_t place_in(Call& call, size_t i, const Values& items, int64_t last) {
  const int64_t length = std::ssize(items);
  const int64_t place = call.known_integer(i);
  if (place < -length || place > last) reject("a sequence of {} has no position {}", length, place);
  return place < 0 ? place + length : place;
}

Results construct(Call& call) { return token_for(call, call.inputs()); }

Results empty(Call& call) {
  call.ignore({"dtype"});
  return token_for(call, Values());
}

Results length(Call& call) {
  return filled(call.graph(), {}, ir::integer_literal(DType::I64, std::ssize(sequence_input(call))));
}

Results element(Call& call) {
  const Values& items = sequence_input(call);
  const auto is_like_first = [&](const Value& x) { return x.shape() == items.front().shape(); };
  if (!call.known(call.input(1)) && !items.empty() && std::ranges::all_of(items, is_like_first)) {
    return gather_axis(call, stack(items, 0), reshape(call.input(1), {}), 0);
  }
  return items[place_in(call, 1, items, std::ssize(items) - 1)];
}

Results insert(Call& call) {
  Values items = sequence_input(call);
  const int64_t place = call.has_input(2) ? place_in(call, 2, items, std::ssize(items)) : std::ssize(items);
  items.insert(items.begin() + place, call.input(1));
  return token_for(call, std::move(items));
}

Results erase(Call& call) {
  Values items = sequence_input(call);
  if (items.empty()) reject("the sequence is empty");
  const int64_t last = std::ssize(items) - 1;
  items.erase(items.begin() + (call.has_input(1) ? place_in(call, 1, items, last) : last));
  return token_for(call, std::move(items));
}

Integers part_sizes(Call& call, int64_t extent) {
  const int64_t size = call.has_input(1) ? call.known_integer(1) : 1;
  if (size < 1) reject("parts cannot have {} elements", size);
  call.translation().count_unrolled(extent / size);
  Integers sizes(extent / size, size);
  if (extent % size != 0) sizes.push_back(extent % size);
  return sizes;
}

Results split_to_sequence(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  const bool keeps_axis = call.flag("keepdims", true) || call.has_input(1);
  const bool has_sizes = call.has_input(1) && call.input(1).rank() > 0;
  Values parts = parts_of(x, axis, has_sizes ? call.sizes_input(1) : Sizes(part_sizes(call, x.shape()[axis])));
  for (Value& part : parts) part = keeps_axis ? part : item(part, axis, 0);
  return token_for(call, std::move(parts));
}

Results join(Call& call) {
  const Values& items = sequence_input(call);
  if (items.empty()) reject("the sequence is empty");
  const int64_t axis = call.integer("axis");
  const int rank = items.front().rank();
  return call.flag("new_axis") ? stack(items, resolve_axis(axis, rank + 1)) : concat(items, resolve_axis(axis, rank));
}

// A tensor among the inputs goes to every call of the body.
Results map_over(Call& call) {
  Translation& translation = call.translation();
  const Body& body = call.body("body");
  const size_t count = sequence_input(call).size();
  Values inputs;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Value& x = inputs.emplace_back(call.any_input(i));
    if (translation.is_container(x) && items_of(call, x).size() != count) reject("its sequences differ in length");
  }
  std::vector<Values> outputs(body.outputs.size());
  for (size_t step = 0; step < count; ++step) {
    Values arguments;
    for (const Value& x : inputs) arguments.push_back(translation.is_container(x) ? items_of(call, x)[step] : x);
    const int64_t lowered = translation.nodes_lowered;
    const Values results = call.run(body, arguments);
    translation.count_unrolled(std::ssize(results) + 1 + translation.nodes_lowered - lowered);
    for (size_t i = 0; i < results.size(); ++i) outputs[i].push_back(results[i]);
  }
  Values tokens;
  for (Values& items : outputs) tokens.push_back(token_for(call, std::move(items)));
  return tokens;
}

Results optional(Call& call) {
  call.ignore({"type"});
  return call.has_input(0) ? call.any_input(0) : token_for(call, std::nullopt);
}

Results has_element(Call& call) {
  const bool has = call.has_input(0) && !is_absent(call, call.any_input(0));
  return filled(call.graph(), {}, ir::literal(DType::Bool, has ? 1 : 0));
}

Results get_element(Call& call) {
  if (is_absent(call, call.any_input(0))) reject("the optional is empty");
  return call.any_input(0);
}

}  // namespace

Value either(Call& call, const Value& condition, const Value& then, const Value& otherwise) {
  if (is_absent(call, then) != is_absent(call, otherwise)) reject("only one of them gives an empty optional");
  if (is_absent(call, then)) return then;
  if (!call.translation().is_container(then) && !call.translation().is_container(otherwise)) {
    if (then.shape() != otherwise.shape()) reject("their shapes differ");
    return each(then, otherwise, [&](const Expr& a, const Expr& b) { return select(only_element(condition), a, b); });
  }
  Values items = items_of(call, then);
  const Values& others = items_of(call, otherwise);
  if (items.size() != others.size()) reject("their sequences differ in length");
  for (size_t i = 0; i < items.size(); ++i) items[i] = either(call, condition, items[i], others[i]);
  return token_for(call, std::move(items));
}

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", join},
      {"Optional", optional},
      {"OptionalGetElement", get_element},
      {"OptionalHasElement", has_element},
      {"SequenceAt", element},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", empty},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", length},
      {"SequenceMap", map_over},
      {"SplitToSequence", split_to_sequence},
  };
}

}  // namespace camber::onnx
