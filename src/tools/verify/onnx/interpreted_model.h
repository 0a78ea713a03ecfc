// Stepping a model through the interpreter, under a session's rules for states. The model has no free size.
#pragma once

#include <map>

#include "compiler/ir/interpreter.h"
#include "compiler/model.h"

namespace camber {

// Rounds a double-precision result of the interpreter as storing it would.
Tensor stored_as(const Tensor& value, DType dtype);

class InterpretedModel {
 public:
  explicit InterpretedModel(const Model& model, ir::Evaluator evaluator = {});

  std::vector<Tensor> step(const std::vector<Tensor>& inputs);

 private:
  using TensorsByName = std::map<std::string, Tensor>;

  void commit_states(const TensorsByName& results);

  const Model& model_;
  ir::Evaluator evaluator_;
  Interface interface_;
  TensorsByName inputs_;  // the states among them
};

}  // namespace camber
