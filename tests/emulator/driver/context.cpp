#include "driver/context.h"

#include <cfenv>
#include <map>
#include <thread>
#include <utility>

#include "driver/memory.h"

namespace camber::emulator {
namespace {

constexpr int kMostDevices = 16;

std::atomic<bool> is_initialised = false;
Context* const contexts = new Context[kMostDevices];
thread_local std::vector<Context*> context_stack;

std::mutex handles_mutex;
auto& handles = *new std::map<const Resource*, std::shared_ptr<Resource>>;

int architecture_of(int device) {
  const std::vector<int> architectures = gpu_architectures();
  if (device < 0 || device >= std::min<int>(architectures.size(), kMostDevices)) throw Status::InvalidDevice;
  return architectures[device];
}

int attribute_of(int device, int attribute) {
  constexpr int kMultiprocessors = 16, kCapabilityMajor = 75, kCapabilityMinor = 76, kSharedBytesOfCore = 81;
  switch (attribute) {
    case kMultiprocessors: return 4;
    case kCapabilityMajor: return architecture_of(device) / 10;
    case kCapabilityMinor: return architecture_of(device) % 10;
    case kSharedBytesOfCore: return shared_bytes_of_core();
    default: refuse(Status::InvalidValue, formatted("the device attribute {} is not emulated", attribute));
  }
}

}  // namespace

Resource::Resource() : context(&current_context()) {}

void add_handle(std::shared_ptr<Resource> resource) {
  const std::scoped_lock lock(handles_mutex);
  handles[resource.get()] = resource;
}

void remove_handle(const Resource* handle) {
  check_handle(handle);
  const std::scoped_lock lock(handles_mutex);
  handles.erase(handle);
}

void check_handle(const Resource* handle) {
  const std::scoped_lock lock(handles_mutex);
  require(handles.contains(handle), Status::InvalidHandle, "a handle that was destroyed, or never made");
  require(handle->context == &current_context(), Status::InvalidHandle, "a handle of another context");
}

bool has_come(const Completion& completion) {
  return !completion.valid() || completion.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void wait_for(const Completion& completion) {
  if (completion.valid()) completion.wait();
}

Completion Context::enqueue(Stream* stream, std::function<void()> work, Mishap mishap) {
  if (stream != nullptr) check_handle(stream);
  const std::scoped_lock lock(mutex_);
  Completion& last = stream == nullptr ? last_in_default_stream_ : stream->last;
  std::packaged_task<void()> task([this, earlier = last, work = std::move(work), mishap]() mutable {
    wait_for(std::exchange(earlier, {}));
    std::fesetenv(FE_DFL_ENV);
    try {
      mishap.happen();
      const DeviceAccess access;
      if (failure == Status::Success) std::exchange(work, nullptr)();
    } catch (Status status) {
      failure = status;
    }
  });
  last = task.get_future();
  std::thread(std::move(task)).detach();
  std::erase_if(in_flight_, has_come);
  return in_flight_.emplace_back(last);
}

Completion Context::last_of(Stream* stream) {
  if (stream != nullptr) check_handle(stream);
  const std::scoped_lock lock(mutex_);
  return stream == nullptr ? last_in_default_stream_ : stream->last;
}

void Context::wait_until_idle() {
  std::unique_lock lock(mutex_);
  const std::vector<Completion> pending = in_flight_;
  lock.unlock();
  for (const Completion& completion : pending) completion.wait();
}

Context& current_context() {
  require(!context_stack.empty() && context_stack.back()->references > 0, Status::InvalidContext,
          "this thread has no current context");
  return *context_stack.back();
}

Status answer(const char* call, Needs needs, const std::function<void()>& body) {
  try {
    next_mishap(call).happen();
    if (needs != Needs::Nothing && !is_initialised) refuse(Status::NotInitialized, formatted("{} before cuInit", call));
    if (needs == Needs::Context && current_context().failure != Status::Success) return current_context().failure;
    body();
    return needs == Needs::Context ? current_context().failure.load() : Status::Success;
  } catch (Status status) {
    return status;
  }
}

extern "C" {

Status cuDriverGetVersion(int* version) {
  return answer(__func__, Needs::Nothing, [&] { *version = driver_version(); });
}

Status cuInit(unsigned /*flags*/) {
  return answer(__func__, Needs::Nothing, [] {
    if (gpu_architectures().empty()) throw Status::NoDevice;
    is_initialised = true;
  });
}

Status cuDeviceGetCount(int* count) {
  return answer(__func__, Needs::Init, [&] { *count = gpu_architectures().size(); });
}

Status cuDeviceGet(int* device, int ordinal) {
  return answer(__func__, Needs::Init, [&] {
    architecture_of(ordinal);
    *device = ordinal;
  });
}

Status cuDeviceGetName(char* name, int capacity, int device) {
  return answer(__func__, Needs::Init, [&] { snprintf(name, capacity, "Emulated sm_%d", architecture_of(device)); });
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  return answer(__func__, Needs::Init, [&] { *value = attribute_of(device, attribute); });
}

Status cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return answer(__func__, Needs::Init, [&] { *bytes = size_t{8} << 30; });
}

Status cuDevicePrimaryCtxRetain(Context** context, int device) {
  return answer(__func__, Needs::Init, [&] {
    const int architecture = architecture_of(device);
    *context = &contexts[device];
    if (contexts[device].references++ > 0) return;
    contexts[device].architecture = architecture;
    contexts[device].device = device;
  });
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
  return answer(__func__, Needs::Init, [&] {
    architecture_of(device);
    require(contexts[device].references > 0, Status::InvalidContext, "a context was released more than retained");
    if (--contexts[device].references == 0) contexts[device].wait_until_idle();
  });
}

Status cuCtxPushCurrent_v2(Context* context) {
  return answer(__func__, Needs::Init, [&] { context_stack.push_back(context); });
}

Status cuCtxPopCurrent_v2(Context** context) {
  return answer(__func__, Needs::Init, [&] {
    require(!context_stack.empty(), Status::InvalidContext, "there is no context to pop");
    if (context != nullptr) *context = context_stack.back();
    context_stack.pop_back();
  });
}

}  // extern "C"

}  // namespace camber::emulator
