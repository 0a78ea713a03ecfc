#include "driver/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "driver/status.h"

namespace camber::emulator {
namespace {

constexpr char kPoison = '\xff';
constexpr size_t kGuardSize = 1 << 20;  // wide enough for an index that is a whole row out
constexpr size_t kMarginChecked = 256;
constexpr size_t kAllocationAlignment = 256;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

struct Record {
  std::unique_ptr<GuardedBytes> bytes;
  std::optional<int> device;
};

// Never destroyed, since work may still be running as the process exits.
auto& allocations = *new std::map<const char*, Record>;
std::mutex allocations_mutex;
std::mutex device_mutex;

void set_device_memory_accessible(bool accessible) {
  const std::scoped_lock lock(allocations_mutex);
  for (const auto& [data, record] : allocations) {
    if (record.device) record.bytes->set_accessible(accessible);
  }
}

}  // namespace

GuardedBytes::GuardedBytes(size_t size, size_t alignment) {
  const size_t length = round_up(size, getpagesize());
  void* mapping = mmap(nullptr, length + 2 * kGuardSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw Status::OutOfMemory;
  pages_ = {static_cast<char*>(mapping) + kGuardSize, length};
  bytes_ = pages_.last(round_up(size, alignment)).first(size);
  set_accessible(true);
  std::ranges::fill(pages_, kPoison);
}

GuardedBytes::~GuardedBytes() { munmap(pages_.data() - kGuardSize, pages_.size() + 2 * kGuardSize); }

void GuardedBytes::poison() const { std::ranges::fill(bytes_, kPoison); }

void GuardedBytes::set_accessible(bool accessible) const {
  mprotect(pages_.data(), pages_.size(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

bool GuardedBytes::was_overrun() const {
  const auto is_written = [](char byte) { return byte != kPoison; };
  const size_t before = std::min<size_t>(data() - pages_.data(), kMarginChecked);
  return std::any_of(data() - before, data(), is_written) ||
         std::any_of(data() + size(), pages_.data() + pages_.size(), is_written);
}

char* allocate(size_t size, std::optional<int> device) {
  require(size > 0, Status::InvalidValue, "an allocation of no bytes");
  auto bytes = std::make_unique<GuardedBytes>(size, kAllocationAlignment);
  char* data = bytes->data();
  const std::scoped_lock lock(device_mutex, allocations_mutex);
  bytes->set_accessible(!device);
  allocations[data] = {std::move(bytes), device};
  return data;
}

void release(const void* data, bool is_on_device) {
  const std::scoped_lock lock(device_mutex, allocations_mutex);
  const auto found = allocations.find(static_cast<const char*>(data));
  require(found != allocations.end() && found->second.device.has_value() == is_on_device, Status::InvalidValue,
          "freeing what was not allocated in that way");
  allocations.erase(found);
}

std::optional<Allocation> find_allocation(const void* address, size_t size) {
  const std::scoped_lock lock(allocations_mutex);
  const auto* start = static_cast<const char*>(address);
  const auto after = allocations.upper_bound(start);
  if (after == allocations.begin()) return std::nullopt;
  const auto& [bytes, device] = std::prev(after)->second;
  if (start + size > bytes->data() + bytes->size()) return std::nullopt;
  return Allocation{bytes->data(), bytes->size(), device};
}

DeviceAccess::DeviceAccess() : turn_(device_mutex) { set_device_memory_accessible(true); }
DeviceAccess::~DeviceAccess() { set_device_memory_accessible(false); }

bool any_allocation_was_overrun() {
  const std::scoped_lock lock(allocations_mutex);
  return std::ranges::any_of(allocations, [](const auto& entry) { return entry.second.bytes->was_overrun(); });
}

}  // namespace camber::emulator
