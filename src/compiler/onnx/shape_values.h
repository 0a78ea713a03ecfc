// Follows a model's own arithmetic on shapes, one element of a small tensor at a time, to find the sizes that it gives.
#pragma once

#include <map>

#include "compiler/ir/builder.h"

namespace camber::onnx {

class ShapeValues {
 public:
  using Known = std::function<std::optional<Tensor>(const ir::Value&)>;

  ShapeValues(ir::Graph& graph, Known known) : graph_(graph), known_(std::move(known)) {}

  // Of an integer expression that uses no axis. One that is more than arithmetic on other sizes is computed by a node
  // of its own. Nothing if it has no bound.
  std::optional<ir::Size> size_of(const ir::Expr& value);

  // The same expression through the small tensors that it reads: a literal, if its value is certain.
  ir::Expr simplest(const ir::Expr& value) { return unfolded(value, 0); }

  // The elements of a small tensor that reads run-time sizes, if none of them depends on what those are.
  std::optional<Tensor> constant_value(const ir::Value& value);

 private:
  ir::Expr unfolded(const ir::Expr& expr, int depth);
  ir::Expr element(const ir::Expr& read, int depth);
  ir::Expr settle(const ir::Expr& expr);

  ir::Graph& graph_;
  Known known_;
  std::map<Fingerprint, ir::Expr> elements_;  // by load
  std::map<Fingerprint, ir::Expr> settled_;
  std::map<Fingerprint, ir::Size> stored_;
};

}  // namespace camber::onnx
