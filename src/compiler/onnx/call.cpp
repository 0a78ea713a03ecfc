#include "compiler/onnx/call.h"

#include <algorithm>
#include <deque>

#include "compiler/onnx/context.h"
#include "compiler/onnx/lowering.h"

namespace camber::onnx {

using Kind = Attribute::Kind;

Call::Call(const Node& node, int64_t opset, Scope& scope)
    : node_(node), opset_(opset), scope_(scope), inputs_used_(node.inputs.size()) {}

ir::Value Call::input(size_t i) {
  const ir::Value value = any_input(i);
  if (translation().is_container(value)) reject("input {}, {}, must be a tensor", i, in_quotes(node_.inputs[i]));
  return value;
}

ir::Value Call::any_input(size_t i) {
  if (!has_input(i)) reject("input {} is missing", i);
  inputs_used_[i] = true;
  return scope_.find(node_.inputs[i]);
}

std::optional<ir::Value> Call::optional_input(size_t i) {
  return has_input(i) ? std::optional(input(i)) : std::nullopt;
}

std::vector<ir::Value> Call::inputs() {
  std::vector<ir::Value> all = {input(0)};
  while (all.size() < node_.inputs.size()) all.push_back(input(all.size()));
  return all;
}

Tensor Call::known_input(size_t i) {
  const ir::Value value = input(i);
  return translation().require_known(value, in_quotes(node_.inputs[i]));
}

int64_t Call::known_integer(size_t i) {
  const Integers values = known_input(i).to_integers();
  if (values.size() != 1) reject("{} must be a single integer", in_quotes(node_.inputs[i]));
  return values.front();
}

void Call::require_static(const ir::Value& value) const {
  if (translation().bounds().of(value)) reject_bounded_use();
}

ir::Value Call::checked(const ir::Value& indices, const ir::Interval& allowed, std::string_view noun) {
  if (!is_integer(indices.dtype())) reject("{} must be an integer, not {}", noun, name_of(indices.dtype()));
  const ir::Value wide = cast(indices, DType::I64);
  const std::string demand = formatted("{} must be from {} to {}", noun, allowed.min, allowed.max);
  if (const std::optional<Tensor> tensor = known(indices)) {
    const Integers values = tensor->to_integers();
    const auto bad = std::ranges::find_if(values, [&](int64_t i) { return i < allowed.min || i > allowed.max; });
    if (bad == values.end()) return wide;
    if (translation().branches.empty()) reject("{}, not {}", demand, *bad);
  }
  index_checks_.push_back({wide, allowed, formatted("{}: {}", describe(node_, scope_.opset_of(node_.domain)), demand),
                           translation().bounds().of(wide), translation().branches});
  return wide;
}

bool Call::has(std::string_view name) const {
  return std::ranges::find(node_.attributes, name, &Attribute::name) != node_.attributes.end();
}

const Attribute* Call::find(std::string_view name, Kind kind, bool required) {
  const auto found = std::ranges::find(node_.attributes, name, &Attribute::name);
  if (found == node_.attributes.end()) {
    if (required) reject("the attribute {} is missing", in_quotes(name));
    return nullptr;
  }
  if (found->kind != kind) reject("the attribute {} has the wrong type", in_quotes(name));
  attributes_used_.push_back(found->name);
  return &*found;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) {
  const Attribute* attribute = find(name, Kind::Int, !fallback);
  return attribute != nullptr ? attribute->integers.front() : fallback.value();
}

bool Call::flag(std::string_view name, bool fallback) {
  const int64_t value = integer(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) reject("the attribute {} must be 0 or 1, not {}", in_quotes(name), value);
  return value == 1;
}

double Call::real(std::string_view name, std::optional<double> fallback) {
  const Attribute* attribute = find(name, Kind::Float, !fallback);
  return attribute != nullptr ? attribute->floats.front() : static_cast<float>(fallback.value());
}

Integers Call::integers(std::string_view name, std::optional<Integers> fallback) {
  const Attribute* attribute = find(name, Kind::Ints, !fallback);
  return attribute != nullptr ? attribute->integers : std::move(fallback).value();
}

std::vector<float> Call::reals(std::string_view name) { return find(name, Kind::Floats, true)->floats; }

std::string_view Call::text(std::string_view name) { return find(name, Kind::String, true)->bytes; }

std::vector<std::string_view> Call::texts(std::string_view name) { return find(name, Kind::Strings, true)->strings; }

const Body& Call::body(std::string_view name) {
  const Body* graph = find(name, Kind::Graph, true)->graph.get();
  if (graph == nullptr) reject("the attribute {} has no graph", in_quotes(name));
  return *graph;
}

ir::Value Call::tensor(std::string_view name) {
  const std::string_view message = find(name, Kind::Tensor, true)->bytes;
  return within("attribute " + in_quotes(name), [&] { return translation().stored(message); });
}

std::string_view Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string_view value = has(name) ? text(name) : *choices.begin();
  if (std::ranges::find(choices, value) == choices.end()) {
    reject("{} {} is not supported; it must be one of {}", name, in_quotes(value), joined(choices));
  }
  return value;
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  attributes_used_.insert(attributes_used_.end(), names);
}

Integers Call::list(std::string_view name, size_t i, int64_t moved, std::optional<Integers> fallback) {
  if (opset_ < moved) return integers(name, std::move(fallback));
  return has_input(i) || !fallback ? known_input(i).to_integers() : *std::move(fallback);
}

std::vector<ir::Value> Call::run(const Body& body, const std::vector<ir::Value>& arguments) {
  return lower_subgraph(body, arguments, scope_);
}

ir::Value Call::delegate(std::string_view op_type, int64_t opset, const std::vector<ir::Value>& inputs,
                         std::vector<Attribute> attributes) {
  Function function;
  function.opsets[""] = opset;
  Scope scope(function, scope_);
  Node node{.name = node_.name, .op_type = op_type, .outputs = {"result"}, .attributes = std::move(attributes)};
  std::deque<std::string> names;
  for (const ir::Value& value : inputs) {
    scope.define(node.inputs.emplace_back(names.emplace_back(formatted("input {}", names.size()))), value);
  }
  lower_node(node, scope);
  return scope.find("result");
}

// A subgraph's own nodes answer for what they do with one.
bool Call::reads_bounded_value() {
  if (std::ranges::count(node_.attributes, Kind::Graph, &Attribute::kind) != 0) return false;
  for (size_t i = 0; i < node_.inputs.size(); ++i) {
    if (has_input(i) && translation().bounds().of(any_input(i))) return true;
  }
  return false;
}

void Call::finish(const Results& results) {
  for (const Attribute& attribute : node_.attributes) {
    if (std::ranges::find(attributes_used_, attribute.name) == attributes_used_.end()) {
      reject("the attribute {} is not supported", in_quotes(attribute.name));
    }
  }
  for (size_t i = 0; i < node_.inputs.size(); ++i) {
    if (has_input(i) && !inputs_used_[i]) reject("input {}, {}, is not supported", i, in_quotes(node_.inputs[i]));
  }
  translation().bounds().propagate();
  const bool must_be_bounded = reads_bounded_value();
  for (size_t i = 0; i < node_.outputs.size(); ++i) {
    if (node_.outputs[i].empty()) continue;
    if (i >= results.values.size() || results.values[i].graph == nullptr)
      reject("output {}, {}, is not supported", i, in_quotes(node_.outputs[i]));
    if (must_be_bounded && !translation().bounds().of(results.values[i])) reject_bounded_use();
    scope_.define(node_.outputs[i], results.values[i]);
    for (IndexCheck& check : index_checks_) check.results.push_back(results.values[i].id);
  }
  std::ranges::move(index_checks_, std::back_inserter(translation().index_checks));
}

}  // namespace camber::onnx
