// The state of one import: the graph so far, what each ONNX name stands for, and what is known before any run.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "compiler/ir/builder.h"
#include "compiler/onnx/tensors.h"

namespace camber::onnx {

class Scope {
 public:
  Scope(const File& file, ir::Graph& graph);

  ir::Graph& graph() const { return graph_; }
  TensorReader& tensors() { return tensors_; }

  void define(std::string_view name, const ir::Value& value);
  // An initializer joins the graph when it is first asked for.
  ir::Value find(std::string_view name);

  // The value's elements, unless it depends on an input or takes too large a tensor to work out.
  std::optional<Tensor> known(const ir::Value& value);

 private:
  bool is_knowable(ir::NodeId id);

  ir::Graph& graph_;
  TensorReader tensors_;
  std::unordered_map<std::string_view, std::string_view> initializers_;
  std::unordered_map<std::string_view, ir::Value> values_;
  std::vector<bool> knowable_;
  std::unordered_map<ir::NodeId, Tensor> known_;
};

}  // namespace camber::onnx
