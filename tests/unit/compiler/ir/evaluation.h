// A fixture that builds a graph and interprets it.
#pragma once

#include <gmock/gmock.h>

#include <numeric>

#include "compiler/ir/builder.h"
#include "compiler/ir/interpreter.h"

namespace camber::ir {

class GraphTest : public testing::Test {
 protected:
  template <class T>
  Value given(DType dtype, const Shape& shape, std::vector<T> elements) {
    inputs_.push_back(Tensor::of(dtype, shape, std::move(elements)));
    return input(graph, "x" + std::to_string(inputs_.size()), dtype, shape);
  }

  Value floats(const Shape& shape, std::vector<float> elements) {
    return given(DType::F32, shape, std::move(elements));
  }

  // 0, 1, 2...
  Value counting(const Shape& shape) {
    std::vector<float> elements(element_count(shape));
    std::iota(elements.begin(), elements.end(), 0.0F);
    return floats(shape, std::move(elements));
  }

  Tensor run(const Value& value) {
    graph.outputs = {{"y", value.id, value.dtype()}};
    return interpret(graph, inputs_).front();
  }

  std::vector<double> reals(const Value& value) { return run(value).to_doubles(); }
  std::vector<int64_t> integers(const Value& value) { return run(value).to_integers(); }

  static Value each(Op op, const std::vector<Value>& arguments) {
    return elementwise(arguments, [&](const std::vector<Expr>& elements) { return ir::apply(op, elements); });
  }

  Graph graph;

 private:
  std::vector<Tensor> inputs_;
};

}  // namespace camber::ir
