// What float32 can give: the interpreter's outputs when each operation errs about as a float32 one may.
#pragma once

#include <deque>

#include "tools/verify/onnx/interpreted_model.h"

namespace camber {

// Follows one sequence of steps. A run costs nothing until it is asked for.
class RoundedRuns {
 public:
  explicit RoundedRuns(const Model& model);

  void add_step(const std::vector<Tensor>& inputs) { steps_.push_back(inputs); }

  // Of the last step, and once for each step and run. Runs 2k and 2k + 1 err in opposite directions, so a value on a
  // boundary crosses it in one of them.
  std::vector<Tensor> outputs_of(size_t run);

  // That run before its first step, for the caller to take on any thread. It must not outlive this.
  InterpretedModel start(size_t run) const;

  // Whether the model rounds values that depend on its inputs to whole numbers.
  bool is_quantised() const { return is_quantised_; }

 private:
  struct Run {
    InterpretedModel model;
    size_t steps_taken = 0;
  };

  Model model_;
  std::vector<bool> varies_;  // by node, whether it depends on an input
  bool is_quantised_ = false;
  std::vector<std::vector<Tensor>> steps_;
  std::deque<Run> runs_;
};

}  // namespace camber
