// A GPU's primary context, which camber shares with the rest of the process, and the driver's objects in it.
#pragma once

#include <utility>

#include "runtime/cuda/driver.h"

namespace camber::cuda {

struct Gpu {
  int ordinal = 0;
  int handle = 0;
  int architecture = 0;  // 90 for sm_90
};

inline int attribute_of(int device, int attribute) {
  int value = 0;
  driver().device_attribute(&value, attribute, device);
  return value;
}

class Context {
 public:
  explicit Context(const Gpu& gpu) : gpu_(gpu) { driver().retain_context(&handle_, gpu.handle); }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { driver().release_context.unchecked(gpu_.handle); }

  const Gpu& gpu() const { return gpu_; }
  ContextHandle handle() const { return handle_; }

  // For clean-up, which has nobody to tell of a failure.
  template <class Body>
  void quietly(const Body& body) const noexcept {
    ContextHandle popped = nullptr;
    if (driver().push_context.unchecked(handle_) != kSuccess) return;
    body();
    driver().pop_context.unchecked(&popped);
  }

 private:
  Gpu gpu_;
  ContextHandle handle_ = nullptr;
};

// Makes a context this thread's current one, and then restores the caller's.
class Current {
 public:
  explicit Current(const Context& context) { driver().push_context(context.handle()); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    ContextHandle popped = nullptr;
    driver().pop_context.unchecked(&popped);
  }
};

// An object of the driver's, which its context must outlive.
template <class Handle, Entry<Handle> Driver::* kDestroy>
class Owned {
 public:
  // `create` is a function that gives the object through its first parameter.
  template <class Create, class... Arguments>
  Owned(const Context& context, const Create& create, Arguments... arguments) : context_(&context) {
    const Current current(context);
    create(&handle_, arguments...);
  }
  Owned(Owned&& other) noexcept : context_(other.context_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() {
    if (handle_) context_->quietly([&] { (driver().*kDestroy).unchecked(handle_); });
  }

  Handle get() const { return handle_; }

 private:
  const Context* context_;
  Handle handle_ = {};
};

using DeviceMemory = Owned<Address, &Driver::free>;
using PinnedMemory = Owned<void*, &Driver::free_pinned>;
using Event = Owned<EventHandle, &Driver::destroy_event>;
using Module = Owned<ModuleHandle, &Driver::unload_module>;

inline Address address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace camber::cuda
