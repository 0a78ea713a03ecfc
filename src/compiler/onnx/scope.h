// What each ONNX name stands for in one graph, subgraph or function.
#pragma once

#include <string_view>
#include <unordered_map>

#include "compiler/onnx/translation.h"

namespace camber::onnx {

class Scope {
 public:
  // The model's own graph.
  explicit Scope(Translation& translation);
  // A subgraph, which also sees the names of `outer`.
  Scope(const Body& subgraph, Scope& outer);
  // A function, which sees none of its caller's.
  Scope(const Function& function, Scope& caller);

  Translation& translation() const { return translation_; }
  ir::Graph& graph() const { return translation_.graph(); }
  int64_t opset_of(std::string_view domain) const;

  void define(std::string_view name, const ir::Value& value);
  // An initializer joins the graph when it is first asked for.
  ir::Value find(std::string_view name);
  // The data of an initializer of this scope that has been asked for.
  const SharedBytes* weight(std::string_view name) const;

 private:
  Scope(Translation& translation, const Body& body, const Opsets& opsets, Scope* outer, int depth);

  Translation& translation_;
  const Body& body_;
  const Opsets& opsets_;
  Scope* outer_;
  int depth_;
  std::unordered_map<std::string_view, ir::Value> values_;
};

}  // namespace camber::onnx
