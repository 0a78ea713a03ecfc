// Tensors for a session's interface: from files, at random, and through a step.
#pragma once

#include <cstdint>
#include <vector>

#include "io/arrays/npz.h"
#include "runtime/session.h"

namespace camber {

// The file's array for each of `specs`, found by name or, as numpy.savez numbers them, by position. Shapes must match,
// and nothing may be left over. `role` is "input" or "output".
std::vector<Tensor> read_arrays_for(const Path& npz, const std::vector<TensorSpec>& specs, std::string_view role);

// The same, converted to the inputs' element types.
std::vector<Tensor> read_inputs(const Path& npz, const Interface& interface);

// The same on every machine. Bytes span their range, and wider integers, which may be indices, are small. Floats lie in
// (-1, 1], or in (0, 1] if `positive`.
std::vector<Tensor> random_inputs(const Interface& interface, uint64_t seed, bool positive = false);

// What verification draws. Every other seed is positive, so that a model with a root or a logarithm gives more than
// NaN.
inline constexpr int kMostSteps = 10'000;
inline std::vector<Tensor> inputs_for_step(const Interface& interface, int seed, int step) {
  return random_inputs(interface, seed * kMostSteps + step, seed % 2 == 1);
}

// The memory for stepping a session on fixed inputs.
class StepBuffers {
 public:
  StepBuffers(const Interface& interface, const std::vector<Tensor>& inputs);

  std::span<const InputBuffer> inputs() const { return inputs_; }
  std::span<const OutputBuffer> outputs() const { return outputs_; }

  // Copies of what the last step wrote.
  std::vector<Tensor> output_tensors() const;

 private:
  std::vector<TensorSpec> output_specs_;
  std::vector<std::shared_ptr<std::byte>> storage_;
  std::vector<InputBuffer> inputs_;
  std::vector<OutputBuffer> outputs_;
};

struct StepResult {
  StepStatus status;
  std::vector<Tensor> outputs;
};

// The front of a buffer that has the full capacity of a bounded output, as a tensor of `shape`.
Tensor trimmed(const Tensor& buffer, const Shape& shape);

// Bounded outputs come trimmed.
StepResult step_once(Session& session, const std::vector<Tensor>& inputs);

}  // namespace camber
