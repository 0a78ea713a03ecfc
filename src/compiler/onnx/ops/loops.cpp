// Loop and Scan.
#include <algorithm>

#include "compiler/onnx/ops/repetition.h"

namespace camber::onnx {
namespace {

int64_t nodes_in(const Body& body) { return std::ssize(body.nodes) + std::ssize(body.outputs) + 1; }

// The body's first `carried` results are fed back, and the others are collected.
Trip run_body(Call& call, const Values& arguments, size_t carried) {
  const Values results = call.run(call.body("body"), arguments);
  if (results.size() < carried) reject("its body has too few outputs");
  const auto rest = results.begin() + static_cast<int64_t>(carried);
  return {{results.begin(), rest}, {rest, results.end()}};
}

Results loop(Call& call) {
  const Value always = filled(call.graph(), {}, ir::literal(DType::Bool, 1));
  Repetition repetition{call.optional_input(0), call.optional_input(1), {}, nodes_in(call.body("body"))};
  // With no condition of the loop's own, that of the body is only one more value that is carried.
  const size_t hidden = repetition.starts ? 0 : 1;
  repetition.initial.resize(hidden, always);
  for (size_t i = 2; i < call.input_count(); ++i) repetition.initial.push_back(call.any_input(i));
  repetition.take_trip = [&](const Value& number, Values arguments) {
    if (repetition.starts) arguments.insert(arguments.begin(), reshape(always, repetition.starts->shape()));
    arguments.insert(arguments.begin(), number);
    Trip trip = run_body(call, arguments, arguments.size() - 1);
    trip.goes_on = trip.carried[0] = reshape(trip.carried[0], {});
    if (repetition.starts) trip.carried.erase(trip.carried.begin());
    return trip;
  };
  repetition.may_resize = true;
  const Values results = repeat(call, repetition);
  return Values(results.begin() + static_cast<int64_t>(hidden), results.end());
}

Integers one_each(Call& call, std::string_view name, size_t count) {
  Integers values = call.integers(name, Integers(count));
  if (values.size() != count) reject("{} should have {} values", name, count);
  return values;
}

Values scan_over(Call& call, const Values& inputs) {
  const int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs)) reject("num_scan_inputs cannot be {}", count);
  const Values sequences(inputs.end() - count, inputs.end());
  const Integers axes = one_each(call, "scan_input_axes", count);
  const Integers backwards = one_each(call, call.opset() < 9 ? "directions" : "scan_input_directions", count);
  const auto axis_of = [&](size_t i) { return resolve_axis(axes[i], sequences[i].rank()); };
  const Size length = sequences[0].shape()[axis_of(0)];
  for (size_t i = 0; i < sequences.size(); ++i) {
    if (!demand_equal(call.graph(), sequences[i].shape()[axis_of(i)], length)) reject("its sequences differ in length");
  }
  const Values states(inputs.begin(), inputs.end() - count);
  const auto take_trip = [&](const Value& number, Values arguments) {
    for (size_t i = 0; i < sequences.size(); ++i)
      arguments.push_back(item_for(call, number, sequences[i], axis_of(i), backwards[i] != 0));
    return run_body(call, arguments, states.size());
  };
  Values results = repeat(
      call, {filled(call.graph(), {}, ir::position(length)), {}, states, nodes_in(call.body("body")), take_trip});

  const std::span collected = std::span(results).subspan(states.size());
  const Integers output_axes = one_each(call, "scan_output_axes", collected.size());
  const Integers prepends = one_each(call, "scan_output_directions", collected.size());
  for (size_t i = 0; i < collected.size(); ++i) {
    const Value rows = prepends[i] != 0 ? reversed(collected[i], 0) : collected[i];
    collected[i] = moved_axis(rows, 0, resolve_axis(output_axes[i], rows.rank()));
  }
  return results;
}

// At opset 8 everything has a batch axis, and the first input, which is refused, gives each sequence's length.
Results scan_batches(Call& call) {
  require_rank(call.input(1), 1);
  std::vector<Values> outputs(call.body("body").outputs.size());
  for (int64_t batch = 0; batch < call.input(1).shape()[0]; ++batch) {
    Values inputs;
    for (size_t i = 1; i < call.input_count(); ++i) {
      require_rank(call.input(i), 1);
      inputs.push_back(item(call.input(i), 0, batch));
    }
    call.translation().count_unrolled(1);
    const Values results = scan_over(call, inputs);
    for (size_t i = 0; i < results.size(); ++i) outputs[i].push_back(results[i]);
  }
  Values stacked;
  for (const Values& batches : outputs) stacked.push_back(stack(batches, 0));
  return stacked;
}

Results scan(Call& call) { return call.opset() < 9 ? scan_batches(call) : scan_over(call, call.inputs()); }

}  // namespace

Operators loop_operators() { return {{"Loop", loop}, {"Scan", scan}}; }

}  // namespace camber::onnx
