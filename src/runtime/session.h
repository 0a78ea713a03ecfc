// A loaded artifact on one device, with its states.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "artifact/step_sizes.h"
#include "base/files.h"
#include "runtime/deadline.h"
#include "runtime/step.h"

namespace camber {

struct Backend;
class Queue;

// There is one buffer for each of the interface's inputs and outputs. That of an output whose size varies may be larger
// than the step needs, which is StepSizes::bytes() once the inputs' shapes are chosen.
struct SizedStep {
  std::span<const InputBuffer> inputs;
  std::span<const ShapeView> shapes;  // of the inputs; none means their upper bounds
  std::span<const OutputBuffer> outputs;
  std::span<const size_t> padded;  // the outputs whose buffers get zeros after their elements
  StepGuard guard = StepGuard::NanInState;
  std::span<double> launch_seconds;  // empty, or to receive the time of each of variant().launches, over all its trips
};

// Sessions are independent of each other. Using one from two threads at once is an error.
class Session {
 public:
  explicit Session(const Path& artifact, const LoadOptions& options = {});
  // Chooses among `backends`, best first, in place of the built-in ones.
  Session(const Path& artifact, const LoadOptions& options, std::span<const Backend> backends);
  // Uses the bytes in place, so on the CPU all sessions of them share their weights. They start on a multiple of
  // abi::kAlignment. `name` is for messages.
  Session(const SharedBytes& artifact, const std::string& name, const LoadOptions& options);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const Plan& plan() const;
  const Interface& interface() const { return plan().interface; }
  const Variant& variant() const;
  const std::string& device() const;
  const std::string& device_reason() const;  // why it is that one

  // Runs the model once, and allocates nothing. A step that is not committed still writes its outputs, and leaves every
  // state as it was.
  [[nodiscard]] StepStatus step(const SizedStep& step);

  // The same with every input at its upper bound, and zeros after each output whose size the data decides.
  [[nodiscard]] StepStatus step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                                StepGuard guard = StepGuard::NanInState);

  // For a caller whose own work before the step is to count against the step_timeout.
  Deadline start_deadline() const;
  [[nodiscard]] StepStatus step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                                StepGuard guard, const Deadline& deadline);

  // On an accelerator, after a step, runs the launches once more on the last inputs that came from the host, and gives
  // the seconds that the device took. Nothing is copied or committed.
  std::optional<double> time_on_device();

  // Where an accelerator runs the steps, or null on the CPU.
  std::shared_ptr<Queue> queue() const;

  // The shape of an output after the last step that ran to its end. Its address never changes.
  const Shape& output_shape(size_t index) const;

  // For tools that make their inputs up. An index out of range then reads the nearest element, as in the interpreter,
  // instead of failing the step.
  void tolerate_bad_indices();

  // Each later step that runs calls `call` once, while an accelerator works, or on the CPU after the work. Its time
  // counts against the step_timeout. It must not throw.
  void call_after_enqueue(std::function<void()> call);

  // Zeroes every state.
  void reset();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace camber
