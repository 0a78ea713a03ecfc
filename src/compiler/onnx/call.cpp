#include "compiler/onnx/call.h"

#include <algorithm>

#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"

namespace camber::onnx {

using Kind = Attribute::Kind;

Call::Call(const Node& node, int64_t opset, Scope& scope)
    : node_(node), opset_(opset), scope_(scope), inputs_used_(node.inputs.size()) {}

ir::Value Call::input(size_t i) {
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
  if (std::optional<Tensor> tensor = known(input(i))) return *std::move(tensor);
  reject(
      "{} must be known at compile time, but it depends on an input (give that input a value with --bind) or on a "
      "tensor over the limit of {} elements",
      in_quotes(node_.inputs[i]), kMaxKnownElements);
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

Tensor Call::tensor(std::string_view name) {
  const std::string_view message = find(name, Kind::Tensor, true)->bytes;
  return within("attribute " + in_quotes(name), [&] { return scope_.tensors().read(message); });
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

void Call::finish(const Results& results) {
  for (const Attribute& attribute : node_.attributes) {
    if (std::ranges::find(attributes_used_, attribute.name) == attributes_used_.end()) {
      reject("the attribute {} is not supported", in_quotes(attribute.name));
    }
  }
  for (size_t i = 0; i < node_.inputs.size(); ++i) {
    if (has_input(i) && !inputs_used_[i]) reject("input {}, {}, is not supported", i, in_quotes(node_.inputs[i]));
  }
  for (size_t i = 0; i < node_.outputs.size(); ++i) {
    if (node_.outputs[i].empty()) continue;
    if (i >= results.values.size()) reject("output {}, {}, is not supported", i, in_quotes(node_.outputs[i]));
    scope_.define(node_.outputs[i], results.values[i]);
  }
}

}  // namespace camber::onnx
