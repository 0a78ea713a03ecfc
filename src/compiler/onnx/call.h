// One ONNX node, as its lowering function sees it.
//
// A call remembers which inputs and attributes were asked for, and finish() refuses a node that has any others. So an
// option that a lowering does not know, or that belongs to another opset, can never be passed over.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/onnx/scope.h"

namespace camber::onnx {

using Integers = std::vector<int64_t>;

// A node's outputs, in order. One that is not computed is an empty value, or is left off the end.
struct Results {
  Results(const ir::Value& only) : values{only} {}
  Results(std::vector<ir::Value> all) : values(std::move(all)) {}

  std::vector<ir::Value> values;
};

class Call {
 public:
  Call(const Node& node, int64_t opset, Scope& scope);

  int64_t opset() const { return opset_; }
  std::string_view op_type() const { return node_.op_type; }
  ir::Graph& graph() const { return scope_.graph(); }
  Translation& translation() const { return scope_.translation(); }
  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }

  bool has_input(size_t i) const { return i < node_.inputs.size() && !node_.inputs[i].empty(); }
  ir::Value input(size_t i);
  ir::Value any_input(size_t i);  // may also be a sequence or an empty optional
  std::optional<ir::Value> optional_input(size_t i);
  std::vector<ir::Value> inputs();

  // An input that must be known at compile time.
  Tensor known_input(size_t i);
  int64_t known_integer(size_t i);
  std::optional<Tensor> known(const ir::Value& value) const { return translation().known(value); }

  // An input that may follow from run-time sizes or from the data, so long as it has a bound.
  ir::Sizes sizes_input(size_t i);
  ir::Size size_of(const ir::Expr& value, const std::string& what) const;

  // Demands that integers lie in a range, and gives them as int64. Known ones are refused now, unless their branch may
  // never run, and the others fail a step. `noun` is what the error calls one of them.
  struct Allowed {
    ir::Size least;
    ir::Size most;
  };
  ir::Value checked(const ir::Value& indices, const Allowed& allowed, std::string_view noun = "an index");
  void add_check(const ir::Value& fault, std::string_view demand);

  // Turns what the node has so far demanded of sizes into checks.
  void check_demands();

  // Attributes. One without a fallback is required.
  bool has(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  double real(std::string_view name, std::optional<double> fallback = {});
  Integers integers(std::string_view name, std::optional<Integers> fallback = {});
  std::vector<float> reals(std::string_view name);
  std::string_view text(std::string_view name);
  std::vector<std::string_view> texts(std::string_view name);
  ir::Value tensor(std::string_view name);
  const Body& body(std::string_view name);
  // One of `choices`, of which the first is the fallback.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  void ignore(std::initializer_list<std::string_view> names);

  // A list that was the attribute `name` until opset `moved`, and has been input `i` since.
  Integers list(std::string_view name, size_t i, int64_t moved, std::optional<Integers> fallback = {});

  // Lowers one of the node's subgraphs, and gives its outputs.
  std::vector<ir::Value> run(const Body& body, const std::vector<ir::Value>& arguments);

  // The first result of another operator, as it is at `opset`.
  ir::Value delegate(std::string_view op_type, int64_t opset, const std::vector<ir::Value>& inputs,
                     std::vector<Attribute> attributes = {});

  // Gives the results their names.
  void finish(const Results& results);

 private:
  const Attribute* find(std::string_view name, Attribute::Kind kind, bool required);
  std::string description() const;
  ir::Value simplest(const ir::Value& result) const;

  const Node& node_;
  int64_t opset_;
  Scope& scope_;
  std::vector<bool> inputs_used_;
  std::vector<std::string_view> attributes_used_;
  size_t first_check_;  // those before these two belong to other nodes
  size_t first_demand_;
};

}  // namespace camber::onnx
