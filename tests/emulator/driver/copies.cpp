// The driver's functions on memory. A CUdeviceptr is a pointer here, which is the same to a caller.
#include <cstring>
#include <string>

#include "driver/context.h"
#include "driver/memory.h"

namespace camber::emulator {
namespace {

void check_range(const void* address, size_t size) {
  require(size == 0 || find_allocation(address, size), Status::InvalidValue, "a copy or fill leaves its allocation");
}

bool is_pinned(const void* address, size_t size) {
  const std::optional<Allocation> allocation = find_allocation(address, 1);
  if (!allocation) return false;
  require(!allocation->device, Status::InvalidValue, "the host's side of a copy is device memory");
  check_range(address, size);
  return true;
}

Completion enqueue_copy(void* to, const void* from, size_t size, Stream* stream) {
  return current_context().enqueue(stream, [=] { std::memmove(to, from, size); });
}

void release_when_idle(const void* data, bool is_on_device) {
  current_context().wait_until_idle();
  release(data, is_on_device);
}

void describe_pointer(const std::optional<Allocation>& found, int attribute, void* value) {
  constexpr int kMemoryType = 2, kDeviceOrdinal = 9, kRangeStart = 11, kRangeSize = 12;
  constexpr int kHostMemory = 1, kDeviceMemory = 2, kNoDevice = -2;
  const auto give = [&](auto answer) { std::memcpy(value, &answer, sizeof answer); };
  switch (attribute) {
    case kMemoryType: return give(!found ? 0 : found->device ? kDeviceMemory : kHostMemory);
    case kDeviceOrdinal: return give(found ? found->device.value_or(0) : kNoDevice);
    case kRangeStart: return give(found.value_or(Allocation{}).data);
    case kRangeSize: return give(found.value_or(Allocation{}).size);
    default: refuse(Status::InvalidValue, formatted("the pointer attribute {} is not emulated", attribute));
  }
}

}  // namespace

extern "C" {

Status cuMemAlloc_v2(void** data, size_t size) {
  return answer(__func__, Needs::Context, [&] { *data = allocate(size, current_context().device); });
}

Status cuMemHostAlloc(void** data, size_t size, unsigned /*flags*/) {
  return answer(__func__, Needs::Context, [&] { *data = allocate(size, std::nullopt); });
}

Status cuMemFree_v2(void* data) {
  return answer(__func__, Needs::Context, [&] { release_when_idle(data, true); });
}

Status cuMemFreeHost(void* data) {
  return answer(__func__, Needs::Context, [&] { release_when_idle(data, false); });
}

Status cuPointerGetAttributes(unsigned count, const int* attributes, void** values, const void* address) {
  return answer(__func__, Needs::Init, [&] {
    for (unsigned i = 0; i < count; ++i) describe_pointer(find_allocation(address, 1), attributes[i], values[i]);
  });
}

// Pinned memory is read or written when the stream gets there, and other host memory before the call returns.
Status cuMemcpyHtoDAsync_v2(void* to, const char* from, size_t size, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    check_range(to, size);
    if (is_pinned(from, size)) {
      enqueue_copy(to, from, size, stream);
    } else {
      current_context().enqueue(stream, [=, staged = std::string(from, size)] { std::memcpy(to, &staged[0], size); });
    }
  });
}

Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    check_range(from, size);
    const bool must_wait = !is_pinned(to, size);
    const Completion copied = enqueue_copy(to, from, size, stream);
    if (must_wait) wait_for(copied);
  });
}

Status cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    check_range(to, size);
    check_range(from, size);
    enqueue_copy(to, from, size, stream);
  });
}

Status cuMemsetD8Async(void* to, unsigned char value, size_t size, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    check_range(to, size);
    current_context().enqueue(stream, [=] { std::memset(to, value, size); });
  });
}

}  // extern "C"

}  // namespace camber::emulator
