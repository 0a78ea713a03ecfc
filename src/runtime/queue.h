// An accelerator's ordered queue of work, for what runs beside a model's launches: the warp, and copies.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/deadline.h"
#include "runtime/forks.h"
#include "runtime/step.h"

namespace camber {

struct Ptx {
  int architecture;  // 75 for sm_75
  const char* text;
};

struct AmdCode {
  std::string_view target;
  std::string_view object;
};

// A kernel that is part of the library and not of an artifact, in each form that this build has.
struct BuiltInKernel {
  const char* symbol;
  std::vector<Ptx> ptx;  // oldest architecture first
  const char* opencl_c = nullptr;
  std::vector<AmdCode> amd;
};
inline constexpr unsigned kBuiltInBlock = 256;  // threads

class QueuedKernel {
 public:
  virtual ~QueuedKernel() = default;

  // Queues `threads` or a few more. The kernel takes two buffers of the device, and a struct by value.
  virtual void launch(size_t threads, const void* source, void* destination, std::span<const std::byte> parameters) = 0;
};

// Memory of the device, with a twin in host memory. Copies are only queued.
class Mirror {
 public:
  virtual ~Mirror() = default;

  virtual std::span<std::byte> host() const = 0;
  virtual void* device() const = 0;  // as a buffer with Location::Device names it

  virtual void upload(size_t offset, size_t size) = 0;
  virtual void download(size_t offset, size_t size) = 0;
};

// Where a buffer starts. Memory that is named by address is all one allocation.
struct Position {
  uintptr_t allocation = 0;
  uintptr_t offset = 0;
};

// It is used by one thread at a time, and must outlive all that it makes. A failure is ErrorKind::Device.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual const std::string& device() const = 0;  // as --device spells it
  virtual void* handle() const = 0;               // the driver's own, such as a CUstream

  // Anything but this device's own memory, over the whole size, is bad input. `role` and `name` are for the message.
  virtual void check_memory(const void* data, size_t size, std::string_view role, std::string_view name = {}) const = 0;

  // Whether its memory is named by address, so that any part of it is a buffer too. Otherwise it is named by handle.
  virtual bool has_addresses() const = 0;
  virtual Position position_of(const void* data) const { return {0, reinterpret_cast<uintptr_t>(data)}; }

  // Whether a model's kernels can use this memory of the device as it is.
  virtual bool can_use_in_place(const void* data, bool is_written) const = 0;

  // Lets kernels read host memory where it lies, until finish() has succeeded. Null if a copy is needed, or quicker.
  virtual const void* borrow(const void* /*data*/, size_t /*size*/) { return nullptr; }

  // Whether borrowed memory stays readable once its owner has freed it, so that work which may be given up can borrow.
  virtual bool pins_borrowed_memory() const { return false; }

  virtual void copy(void* destination, const void* source, size_t size) = 0;  // within the device; only queued
  virtual void zero(void* memory, size_t offset, size_t size) = 0;            // likewise

  // A larger input is uploaded in pieces of this size, each while the host copies the next.
  virtual size_t piece_bytes() const { return SIZE_MAX; }

  virtual std::unique_ptr<Mirror> make_mirror(size_t size) = 0;  // of zeros

  // For a large bound. Its host half costs only the pages that are used, so a download may block, whatever the
  // deadline. The device's half holds anything.
  virtual std::unique_ptr<Mirror> make_sparse_mirror(size_t size) = 0;

  virtual std::unique_ptr<QueuedKernel> load(const BuiltInKernel& kernel) = 0;

  // Waits for all that is queued, and says whether it ended before the deadline.
  [[nodiscard]] virtual bool finish(const Deadline& deadline) = 0;

  virtual bool is_busy() const noexcept = 0;

  // Comes before any use of a mirror, whose pinned memory a forked child may lack.
  void refuse_forked_child() const {
    if (maker_.is_inherited()) fail_as_forked();
  }

 private:
  ProcessMark maker_;
};

inline constexpr size_t kMemoryAlignment = 256;  // of each tensor that camber places in a device's allocation
inline constexpr size_t kVectorAlignment = 16;   // which a model's kernels assume of each buffer

// "input 'img'", or just "frame", for the messages of check_memory().
std::string describe_buffer(std::string_view role, std::string_view name);

// No driver waits with a timeout, so a deadline is met by asking. The result says whether the work ended in time.
bool poll_until(const Deadline& deadline, const std::function<bool()>& has_ended);

// Destroys `resources` once `queue` no longer uses them. That wait could be endless, so a busy queue gets a thread.
void release_when_idle(const std::shared_ptr<Queue>& queue, std::shared_ptr<void> resources) noexcept;

}  // namespace camber
