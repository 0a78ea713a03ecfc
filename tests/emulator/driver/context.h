// Contexts, their streams and their handles, and what every entry point does before its own work.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <random>

#include "driver/settings.h"

namespace camber::emulator {

struct Context;

// Anything that a handle names. Work in flight shares it, so it may outlive its handle.
struct Resource : std::enable_shared_from_this<Resource> {
  Resource();
  virtual ~Resource() = default;

  Context* const context;
};

void add_handle(std::shared_ptr<Resource> resource);
void remove_handle(const Resource* handle);
void check_handle(const Resource* handle);  // alive, and of the current context

template <class Kind>
Kind* with_handle(std::shared_ptr<Kind> resource) {
  add_handle(resource);
  return resource.get();
}

template <class Kind>
std::shared_ptr<Kind> shared(Kind* handle) {
  check_handle(handle);
  return std::static_pointer_cast<Kind>(handle->shared_from_this());
}

// The end of some work. With no state, it is the end of none.
using Completion = std::shared_future<void>;
bool has_come(const Completion& completion);
void wait_for(const Completion& completion);

struct Stream : Resource {
  Completion last;
};

// A device's primary context.
struct Context {
  int device = 0;
  int architecture = 0;
  std::atomic<int> references = 0;
  std::atomic<Status> failure = Status::Success;  // once work has failed, so does every later call
  std::mt19937 random{seed()};                    // needs DeviceAccess

  // Runs `work` on another thread, with DeviceAccess, after all that is in the stream. Null is the default stream.
  Completion enqueue(Stream* stream, std::function<void()> work, Mishap mishap = {});
  Completion last_of(Stream* stream);
  void wait_until_idle();

 private:
  std::mutex mutex_;
  Completion last_in_default_stream_;
  std::vector<Completion> in_flight_;
};

Context& current_context();

enum class Needs { Nothing, Init, Context };

// Runs the body of an entry point, after any stall or fault that is due to it.
Status answer(const char* call, Needs needs, const std::function<void()>& body);

}  // namespace camber::emulator
