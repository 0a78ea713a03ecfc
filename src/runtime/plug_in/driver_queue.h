// One user's work and memory on a plug-in's device.
#pragma once

#include "runtime/plug_in/driver.h"
#include "runtime/queue.h"

namespace camber::plug_in {

class DriverQueue;

struct Free {
  DriverQueue* queue = nullptr;
  void operator()(std::byte* address) const;
};

// The runtime names memory by address, and a driver by handle. So each allocation gets addresses that are made up.
class DriverQueue final : public Queue {
 public:
  using Memory = std::unique_ptr<std::byte, Free>;

  // Unlike a handle or an address, which are used again, it names one place for ever.
  using Identity = std::pair<uint64_t, const void*>;

  explicit DriverQueue(const Driver& driver);

  const Driver& driver() const { return driver_; }

  Memory allocate(camber_allocation allocation);
  camber_argument argument_at(const void* address, bool is_written) const;
  Identity identity_of(const void* address) const { return {entry_of(address).serial, address}; }

  // These two may block, whatever the deadline.
  void write(const void* address, std::span<const std::byte> bytes);
  void read(const void* address, std::span<std::byte> bytes);

  // Happens once the submitted work has ended. If that is not in time, it never does.
  void read_later(const void* address, std::span<std::byte> bytes) { reads_.emplace_back(address, bytes); }

  void submit(const Handle& recording);

  // As finish(), but in the middle of a step: kernels can still read what has been borrowed.
  [[nodiscard]] bool wait(const Deadline& deadline);
  uint64_t times_idle() const { return times_idle_; }

  const std::string& device() const override { return driver_.name(); }
  void* handle() const override { return nullptr; }
  void check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const override;
  bool has_addresses() const override { return driver_.table().takes_offsets != 0; }
  bool can_use_in_place(const void* data, bool is_written) const override;
  const void* borrow(const void* data, size_t size) override;
  bool pins_borrowed_memory() const override { return driver_.table().pins_mapped_memory != 0; }
  void copy(void* destination, const void* source, size_t size) override;
  void zero(void* memory, size_t offset, size_t size) override;
  std::unique_ptr<Mirror> make_mirror(size_t size) override;
  std::unique_ptr<Mirror> make_sparse_mirror(size_t size) override;
  std::unique_ptr<QueuedKernel> load(const BuiltInKernel& kernel) override;
  bool finish(const Deadline& deadline) override;
  bool is_busy() const noexcept override;

 private:
  friend Free;

  struct Entry {
    Handle handle;  // null if the entry is free
    size_t size = 0;
    uint64_t serial = 0;
  };

  Memory enter(Handle handle, size_t size);
  const Entry& entry_of(const void* address) const;
  void do_reads();

  const Driver& driver_;
  std::vector<Entry> entries_;
  uint64_t serial_ = 0;
  std::vector<Memory> borrowed_;
  std::vector<std::pair<const void*, std::span<std::byte>>> reads_;
  bool has_submitted_ = false;  // since it was last seen to be idle
  uint64_t times_idle_ = 0;
};

}  // namespace camber::plug_in
