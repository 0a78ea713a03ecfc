// All that a session asks of a device. A back end implements these two classes and joins built_in_backends().
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "artifact/reader.h"
#include "artifact/step_sizes.h"
#include "runtime/deadline.h"
#include "runtime/queue.h"
#include "runtime/step.h"

namespace camber {

// A GPU's driver refuses an empty grid.
inline bool has_work(const Launch& launch) { return std::ranges::count(launch.grid, 0U) == 0; }

// From Device::load, for an objection that shows only then. The session tries the device's next variant.
class UnfitVariant : public Error {
 public:
  explicit UnfitVariant(const std::string& objection) : Error(ErrorKind::Device, objection) {}
};

// The session has already checked the buffers against the interface, and cut each to the bytes that the step may use.
// In place of an empty one there are zeros in host memory, as many as its bound.
struct StepRequest {
  std::span<const InputBuffer> inputs;    // one for each of read_inputs()
  std::span<const OutputBuffer> outputs;  // one for each of written_outputs()
  StepSizes& sizes;                       // the device gives it the report, if there is one
  StepGuard guard = StepGuard::NanInState;
  unsigned parity = 0;               // which copy of the states is current; the step writes the other
  std::span<double> launch_seconds;  // empty, or to be filled in
  Deadline deadline;  // once it has passed, the device may leave the rest undone: the session discards the step

  // A device calls it once the step's work is under way, before it waits. It does nothing after the first time.
  const std::function<void()>& enqueued;
};

// A variant that is loaded on a device, with two zeroed copies of its states. It is used by one thread at a time.
class Executable {
 public:
  virtual ~Executable() = default;

  // Returns once the outputs are written, and allocates nothing. The result says whether the guard let the step pass.
  virtual StepStatus run(const StepRequest& request) = 0;

  virtual void zero_states() = 0;

  // An accelerator's own time, in seconds, for a step that copies nothing. It runs on the last inputs from the host.
  virtual std::optional<double> time_launches(unsigned /*parity*/) { return std::nullopt; }

  // Where an accelerator runs the steps. Each comes after all that was queued before it.
  virtual std::shared_ptr<Queue> queue() const { return nullptr; }
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;                  // as --device spells it
  virtual std::string description() const = 0;           // the hardware, for people
  virtual std::vector<std::string> targets() const = 0;  // those that it runs, best first
  virtual bool accepts(CodeFormat format) const = 0;

  // Why it is not to be taken under these options, whatever the artifact.
  virtual std::optional<std::string> objection_under(const LoadOptions& /*options*/) const { return std::nullopt; }

  // Why it cannot load a variant although it runs that target and format, as when its driver is too old.
  virtual std::optional<std::string> objection_to(const Variant& /*variant*/) const { return std::nullopt; }

  // The artifact's plan outlives the result, but its sections can be read only now. The device need not outlive it.
  virtual std::unique_ptr<Executable> load(const Artifact& artifact, const Variant& variant,
                                           const LoadOptions& options) const = 0;

  virtual std::shared_ptr<Queue> make_queue() const { return nullptr; }  // the CPU has none
};

// A family of devices. Its driver is opened only by find_devices(), which throws if that fails.
struct Backend {
  std::string name;  // "cpu", "cuda", "opencl" or kPlugIns
  std::function<std::vector<std::shared_ptr<const Device>>()> find_devices;
};

inline constexpr std::string_view kPlugIns = "plug-ins";  // each of which must be asked for by its own name

// In the order that `auto` tries them.
std::vector<Backend> built_in_backends();

}  // namespace camber
