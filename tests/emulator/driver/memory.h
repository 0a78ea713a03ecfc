// Device memory and pinned host memory, laid out so that their misuse shows.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>

namespace camber::emulator {

// Bytes that start as NaN in every float type, and end as near to an unmapped page as their alignment allows.
class GuardedBytes {
 public:
  GuardedBytes(size_t size, size_t alignment);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  char* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

  void poison() const;
  void set_accessible(bool accessible) const;

  // Whether the margins, which lie between the bytes and the unmapped pages, have been written.
  bool was_overrun() const;

 private:
  std::span<char> pages_;
  std::span<char> bytes_;
};

struct Allocation {
  char* data = nullptr;
  size_t size = 0;
  std::optional<int> device;  // none for pinned host memory
};

char* allocate(size_t size, std::optional<int> device);
void release(const void* data, bool is_on_device);

// The allocation that holds all of this range.
std::optional<Allocation> find_allocation(const void* address, size_t size = 0);

// Device memory is mapped only while one of these lives, so host code that touches it crashes, as it really would.
// There is one at a time: the emulated GPU does one thing at once.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();

 private:
  std::scoped_lock<std::mutex> turn_;
};

// Needs DeviceAccess.
bool any_allocation_was_overrun();

}  // namespace camber::emulator
