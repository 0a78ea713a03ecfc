// An accelerator's ordered queue of work, for what runs beside a model's launches: the warp, and copies.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/deadline.h"
#include "runtime/step.h"

namespace camber {

struct Ptx {
  int architecture;  // 75 for sm_75
  const char* text;
};

// A kernel that is part of the library and not of an artifact, in each form that this build has.
struct BuiltInKernel {
  const char* symbol;
  std::vector<Ptx> ptx;  // oldest architecture first
};
inline constexpr unsigned kBuiltInBlock = 256;  // threads

class QueuedKernel {
 public:
  virtual ~QueuedKernel() = default;

  // Queues `threads` or a few more. The kernel takes two buffers of the device, and a struct by value.
  virtual void launch(size_t threads, const void* source, void* destination, std::span<const std::byte> parameters) = 0;
};

// Memory of the device, with a twin in host memory that the device copies quickly. Copies are only queued.
class Mirror {
 public:
  virtual ~Mirror() = default;

  virtual std::span<std::byte> host() const = 0;
  virtual void* device() const = 0;  // as a buffer with Location::Device names it

  virtual void upload(size_t offset, size_t size) = 0;
  virtual void download(size_t offset, size_t size) = 0;
};

// It is used by one thread at a time, and must outlive all that it makes. A failure is ErrorKind::Device.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual const std::string& device() const = 0;  // as --device spells it
  virtual void* handle() const = 0;               // the driver's own, such as a CUstream

  // Anything but this device's own memory, over the whole size, is bad input. `role` and `name` are for the message.
  virtual void check_memory(const void* data, size_t size, std::string_view role, std::string_view name = {}) const = 0;

  virtual std::unique_ptr<Mirror> make_mirror(size_t size) = 0;
  virtual std::unique_ptr<QueuedKernel> load(const BuiltInKernel& kernel) = 0;

  // Waits for all that is queued, and says whether it ended before the deadline.
  [[nodiscard]] virtual bool finish(const Deadline& deadline) = 0;

  virtual bool is_busy() const noexcept = 0;
};

// Destroys `resources` once `queue` no longer uses them. That wait could be endless, so a busy queue gets a thread.
void release_when_idle(const std::shared_ptr<Queue>& queue, std::shared_ptr<void> resources) noexcept;

}  // namespace camber
