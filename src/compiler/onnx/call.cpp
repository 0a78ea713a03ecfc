#include "compiler/onnx/call.h"

#include <algorithm>
#include <deque>

#include "compiler/onnx/context.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/lowering.h"

namespace camber::onnx {

using Kind = Attribute::Kind;

Call::Call(const Node& node, int64_t opset, Scope& scope)
    : node_(node),
      opset_(opset),
      scope_(scope),
      inputs_used_(node.inputs.size()),
      first_check_(translation().index_checks.size()),
      first_demand_(graph().demands.made.size()) {}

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

ir::Sizes Call::sizes_input(size_t i) {
  const ir::Value value = input(i);
  if (known(value) || !is_integer(value.dtype())) return known_input(i).to_integers();
  if (value.size() > kMaxRunTimeSizes) known_input(i);
  ir::Sizes sizes;
  for (int64_t number = 0; number < value.size(); ++number)
    sizes.push_back(size_of(ir::load(value.id, value.dtype(), number), in_quotes(node_.inputs[i])));
  return sizes;
}

ir::Size Call::size_of(const ir::Expr& value, const std::string& what) const {
  if (const std::optional<ir::Size> size = translation().shape_values().size_of(value)) return *size;
  return translation()
      .require_known(filled(graph(), {}, cast(value, DType::I64)), what + ", which has no bound,")
      .to_integers()[0];
}

std::string Call::description() const { return describe(node_, scope_.opset_of(node_.domain)); }

ir::Value Call::checked(const ir::Value& indices, const Allowed& allowed, std::string_view noun) {
  if (!is_integer(indices.dtype())) reject("{} must be an integer, not {}", noun, name_of(indices.dtype()));
  const ir::Value wide = cast(indices, DType::I64);
  const auto& [least, most] = allowed;
  const bool is_fixed = least.is_constant() && most.is_constant();
  const std::string demand = is_fixed ? formatted("{} must be from {} to {}", noun, least, most)
                                      : formatted("{} must suit the size of its axis", noun);
  if (const std::optional<Tensor> tensor = known(indices)) {
    const Integers values = tensor->to_integers();
    const auto bad = std::ranges::find_if(
        values, [&](int64_t i) { return i < allowed.least.bound() || i > allowed.most.range().min; });
    if (bad == values.end()) return wide;
    if (is_fixed && graph().open_loop == ir::kNoLoop) reject("{}, not {}", demand, *bad);
  }
  add_check(index_outside(wide, least, most), demand);
  return wide;
}

void Call::add_check(const ir::Value& fault, std::string_view demand) {
  translation().index_checks.push_back({fault, formatted("{}: {}", description(), demand)});
}

void Call::check_demands() {
  std::vector<ir::Demand>& made = graph().demands.made;
  for (ir::Demand& demand : std::span(made).subspan(first_demand_)) {
    if (demand.precedes_launches) {
      demand.what = formatted("{}: {}", description(), demand.what);
      translation().size_checks.push_back(demand);
    } else {
      const ir::Expr is_met = apply(ir::Op::Equal, {ir::position(demand.violation), ir::literal(DType::I64, 0)});
      const auto& [first, second] = demand.shown;
      const bool blames_first = !first.is_constant();
      const ir::Size& other = blames_first ? second : first;
      const std::string blame = formatted(", so the {} must suit {}", blames_first ? "first" : "second",
                                          other.is_constant() ? formatted("{}", other) : "the second");
      add_check(fault_where(graph(), apply(ir::Op::Not, {is_met}), ir::position(blames_first ? first : second)),
                first == second ? demand.what : demand.what + blame);
    }
  }
  made.resize(first_demand_);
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

// The constant part of a shape is as good as any other constant.
ir::Value Call::simplest(const ir::Value& result) const {
  Translation& all = translation();
  if (graph().sizes.empty() || all.is_knowable(result.id) || !all.is_plain(result)) return result;
  std::optional<Tensor> value = all.shape_values().constant_value(result);
  return value ? ir::constant(graph(), *std::move(value)) : result;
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
  check_demands();
  std::vector<ir::NodeId> given;
  for (size_t i = 0; i < node_.outputs.size(); ++i) {
    if (node_.outputs[i].empty()) continue;
    if (i >= results.values.size() || results.values[i].graph == nullptr)
      reject("output {}, {}, is not supported", i, in_quotes(node_.outputs[i]));
    const ir::Value result = simplest(results.values[i]);
    scope_.define(node_.outputs[i], result);
    given.push_back(result.id);
  }
  for (IndexCheck& check : std::span(translation().index_checks).subspan(first_check_)) {
    if (check.results.empty()) check.results = given;
  }
}

}  // namespace camber::onnx
