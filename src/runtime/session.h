// A loaded artifact on one device, with its states.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber {

struct LoadOptions {
  std::string device = "auto";  // auto, cpu, cuda[:N] or opencl[:N]
  int threads = 1;
  std::string target;  // runs this variant instead of the best one
};

enum class Location : uint8_t { Host, Device };

// The caller's memory, used in place for one step.
template <class Pointer>
struct Buffer {
  Pointer data = nullptr;
  size_t size = 0;
  Location location = Location::Host;
};
using InputBuffer = Buffer<const void*>;
using OutputBuffer = Buffer<void*>;

// What keeps a step from being committed.
enum class StepGuard : uint8_t { NanInState, NanInStateOrNonFiniteOutput };

enum class StepStatus : uint8_t { Committed, NonFinite };

class Session {
 public:
  explicit Session(const Path& artifact, const LoadOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const Plan& plan() const;
  const Interface& interface() const { return plan().interface; }
  const Variant& variant() const;
  const std::string& device() const;

  // Runs the model once, with one buffer for each of interface().inputs and .outputs, and allocates nothing. A step
  // that is not committed still writes its outputs, and leaves every state as it was.
  [[nodiscard]] StepStatus step(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                                StepGuard guard = StepGuard::NanInState);

  // Zeroes every state.
  void reset();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace camber
