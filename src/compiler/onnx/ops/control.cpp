// If, Loop and Scan. A graph has no control flow, so branches are chosen and loops unrolled here.
#include <algorithm>
#include <limits>

#include "compiler/onnx/ops/sequences.h"

namespace camber::onnx {
namespace {

using Values = std::vector<Value>;

bool is_true(Call& call, const Value& condition) {
  return call.translation().require_known(reshape(condition, {}), "the condition").to_doubles()[0] != 0;
}

Values run_branch(Call& call, const Body& body, const Branch& branch) {
  call.translation().branches.push_back(branch);
  Values results = call.run(body, {});
  call.translation().branches.pop_back();
  return results;
}

// Nothing has side effects or traps, so both branches may run.
Values select_between(Call& call, const Value& condition, const Body& then, const Body& otherwise) {
  Values results = run_branch(call, then, {condition, true});
  const Values others = run_branch(call, otherwise, {condition, false});
  if (results.size() != others.size()) reject("they give different numbers of results");
  for (size_t i = 0; i < results.size(); ++i) results[i] = either(call, condition, results[i], others[i]);
  return results;
}

Results branch(Call& call) {
  const Value condition = call.input(0);
  const Body& then = call.body("then_branch");
  const Body& otherwise = call.body("else_branch");
  if (call.known(condition)) return call.run(is_true(call, condition) ? then : otherwise, {});
  try {
    return select_between(call, condition, then, otherwise);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    call.translation().require_known(condition,
                                     formatted("it cannot run both branches ({}), so the condition", error.what()));
    throw;
  }
}

// Runs a body again and again. Its first results are fed back, and the others are collected.
class Unrolling {
 public:
  Unrolling(Call& call, Values carried) : call_(call), body_(call.body("body")), carried_(std::move(carried)) {
    if (body_.outputs.size() < carried_.size()) reject("its body has too few outputs");
    collected_.resize(body_.outputs.size() - carried_.size());
  }

  const Values& carried() const { return carried_; }
  size_t collected_count() const { return collected_.size(); }

  void step(Values before, const Values& after) {
    before.insert(before.end(), carried_.begin(), carried_.end());
    before.insert(before.end(), after.begin(), after.end());
    Translation& translation = call_.translation();
    const int64_t lowered = translation.nodes_lowered;
    const Values results = call_.run(body_, before);
    translation.count_unrolled(std::ssize(results) + 1 + translation.nodes_lowered - lowered);
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (size_t i = 0; i < collected_.size(); ++i) collected_[i].push_back(results[carried_.size() + i]);
  }

  Value collected(size_t i, int64_t axis = 0, bool backwards = false) const {
    Values steps = collected_[i];
    if (steps.empty()) reject("it takes no step, so the shape of what it collects is unknown");
    if (backwards) std::ranges::reverse(steps);
    return stack(steps, resolve_axis(axis, steps.front().rank() + 1));
  }

 private:
  Call& call_;
  const Body& body_;
  Values carried_;
  std::vector<Values> collected_;
};

Results loop(Call& call) {
  const int64_t trips = call.has_input(0) ? call.known_integer(0) : std::numeric_limits<int64_t>::max();
  Values initial = {call.has_input(1) ? call.input(1) : filled(call.graph(), {}, ir::literal(DType::Bool, 1))};
  for (size_t i = 2; i < call.input_count(); ++i) initial.push_back(call.any_input(i));
  Unrolling unrolling(call, initial);
  for (int64_t trip = 0; trip < trips && (!call.has_input(1) || is_true(call, unrolling.carried()[0])); ++trip) {
    unrolling.step({filled(call.graph(), {}, ir::integer_literal(DType::I64, trip))}, {});
  }
  Values results(unrolling.carried().begin() + 1, unrolling.carried().end());
  for (size_t i = 0; i < unrolling.collected_count(); ++i) results.push_back(unrolling.collected(i));
  return results;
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
  const int64_t length = sequences[0].shape()[axis_of(0)];

  Unrolling unrolling(call, {inputs.begin(), inputs.end() - count});
  for (int64_t step = 0; step < length; ++step) {
    Values items;
    for (size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i].shape()[axis_of(i)] != length) reject("its sequences differ in length");
      items.push_back(item(sequences[i], axis_of(i), backwards[i] != 0 ? length - 1 - step : step));
    }
    unrolling.step({}, items);
  }
  const Integers output_axes = one_each(call, "scan_output_axes", unrolling.collected_count());
  const Integers prepends = one_each(call, "scan_output_directions", unrolling.collected_count());
  Values results = unrolling.carried();
  for (size_t i = 0; i < output_axes.size(); ++i)
    results.push_back(unrolling.collected(i, output_axes[i], prepends[i] != 0));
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

Operators control_operators() { return {{"If", branch}, {"Loop", loop}, {"Scan", scan}}; }

}  // namespace camber::onnx
