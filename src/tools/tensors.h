// Tensors for a session's interface: from files, at random, and through a step.
#pragma once

#include <cstdint>
#include <vector>

#include "io/arrays/npz.h"
#include "runtime/session.h"
#include "tools/shapes.h"

namespace camber {

// The file's array for each input or output, found by name or, as numpy.savez numbers them, by position. Shapes must
// fit, and nothing may be left over. Inputs are converted to their element types.
std::vector<Tensor> load_inputs(const Path& npz, const Interface& interface);
std::vector<Tensor> outputs_among(const std::vector<NamedTensor>& held, const Path& npz, const Interface& interface);

InputShapes shapes_of(const std::vector<Tensor>& tensors);

// The same on every machine. Bytes span their range, and wider integers, which may be indices, are small. Floats lie in
// (-1, 1], or in (0, 1] if `positive`.
std::vector<Tensor> random_inputs(const Interface& interface, const InputShapes& shapes, uint64_t seed,
                                  bool positive = false);
inline std::vector<Tensor> random_inputs(const Interface& interface, uint64_t seed, bool positive = false) {
  return random_inputs(interface, modest_shapes(interface), seed, positive);
}

// Integers of more than a byte become 0 or 1, which suit every mask and table.
Tensor with_integers_as_bits(const Tensor& input);

// The memory for stepping a session on fixed inputs.
class StepBuffers {
 public:
  StepBuffers(const Interface& interface, const std::vector<Tensor>& inputs);
  StepBuffers(const StepBuffers&) = delete;
  StepBuffers& operator=(const StepBuffers&) = delete;

  SizedStep step(std::span<double> launch_seconds = {}) const {
    return {.inputs = inputs_, .shapes = shape_views_, .outputs = outputs_, .launch_seconds = launch_seconds};
  }

  // Copies of what the session's last step wrote.
  std::vector<Tensor> output_tensors(const Session& session) const;

 private:
  InputShapes shapes_;
  std::vector<ShapeView> shape_views_;
  std::vector<std::shared_ptr<std::byte>> storage_;
  std::vector<InputBuffer> inputs_;
  std::vector<OutputBuffer> outputs_;
};

struct StepResult {
  StepStatus status;
  std::vector<Tensor> outputs;
};

StepResult step_once(Session& session, const std::vector<Tensor>& inputs);

}  // namespace camber
