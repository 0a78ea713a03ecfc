#include "runtime/opencl/command_queue.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/os/pages.h"
#include "runtime/opencl/program.h"

namespace camber::opencl {
namespace {

// A mobile driver starts nothing until it is flushed, and the device should work while the host queues the rest.
constexpr unsigned kCommandsPerFlush = 24;

constexpr size_t kLeastBorrowedBytes = size_t{64} << 10;  // less is copied sooner than a buffer is made for it
constexpr size_t kMostBorrowed = 16;

// From Qualcomm's extensions, which Khronos' headers lack: a property, and its value.
constexpr std::array<cl_context_properties, 2> kHighPerformanceQcom = {0x40C2, 0x40C3};
constexpr std::array<cl_context_properties, 2> kHighPriorityQcom = {0x40C9, 0x40CA};

// Without its hints, an Adreno lowers its clock between steps, and lets the display's work go first.
cl_context create_context(const Hardware& hardware) {
  const std::string extensions = driver().device_info.ask(hardware.handle, kDeviceExtensions);
  std::vector<cl_context_properties> properties = {CL_CONTEXT_PLATFORM,
                                                   reinterpret_cast<cl_context_properties>(hardware.platform)};
  for (const auto& [extension, hint] :
       {std::pair("cl_qcom_perf_hint", kHighPerformanceQcom), std::pair("cl_qcom_priority_hint", kHighPriorityQcom)}) {
    if (extensions.find(extension) != std::string::npos) properties.insert(properties.end(), hint.begin(), hint.end());
  }
  properties.push_back(0);
  cl_int result = CL_SUCCESS;
  cl_context hinted =
      driver().create_context.unchecked(properties.data(), 1, &hardware.handle, nullptr, nullptr, &result);
  if (result == CL_SUCCESS) return hinted;
  if (properties[2] == 0) fail_call(driver().create_context.symbol(), result);
  properties[2] = 0;  // a system may keep the high priority for itself
  return driver().create_context(properties.data(), 1, &hardware.handle, nullptr, nullptr);
}

// So that one cl_mem serves every session and warp on a device.
std::shared_ptr<const Context> common_context(const Hardware& hardware) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<cl_device_id, std::weak_ptr<const Context>>;  // a late load may outlive main
  const std::scoped_lock lock(mutex);
  if (auto context = contexts[hardware.handle].lock()) return context;
  auto context = std::make_shared<const Context>(create_context(hardware));
  contexts[hardware.handle] = context;
  return context;
}

bool is_aligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kVectorAlignment == 0; }

template <class Answer>
Answer ask(const void* data, Question<Answer> question) {
  return driver().memory_info.ask(memory_named(data), question);
}

class QueueMirror : public Mirror {
 public:
  std::span<std::byte> host() const override { return host_; }
  void* device() const override { return device_.get(); }

  void upload(size_t offset, size_t size) override { transfer(driver().upload, offset, size); }
  void download(size_t offset, size_t size) override { transfer(driver().download, offset, size); }

 protected:
  QueueMirror(CommandQueue& queue, size_t size) : queue_(queue), device_(queue.allocate(size)) {}

  CommandQueue& queue() const { return queue_; }
  void set_host(std::span<std::byte> host) { host_ = host; }

 private:
  template <class Function>
  void transfer(const Function& command, size_t offset, size_t size) {
    if (size > 0) queue_.submit(command, nullptr, device_.get(), false, offset, size, host_.data() + offset);
  }

  CommandQueue& queue_;
  Memory device_;
  std::span<std::byte> host_;
};

// Its host half is a second buffer that stays mapped, which is how OpenCL gives pinned memory.
class MappedMirror final : public QueueMirror {
 public:
  MappedMirror(CommandQueue& queue, size_t size)
      : QueueMirror(queue, size), pinned_(queue.allocate(size, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)) {
    if (size == 0) return;
    queue.zero(device(), 0, size);
    void* mapped =
        driver().map(queue.get(), pinned_.get(), true, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr);
    set_host({static_cast<std::byte*>(mapped), size});
    std::ranges::fill(host(), std::byte{0});
  }
  MappedMirror(const MappedMirror&) = delete;
  MappedMirror& operator=(const MappedMirror&) = delete;

  ~MappedMirror() override {
    if (host().empty()) return;
    driver().unmap.unchecked(queue().get(), pinned_.get(), host().data(), 0, nullptr, nullptr);
    driver().flush.unchecked(queue().get());
  }

 private:
  Memory pinned_;
};

class SparseMirror final : public QueueMirror {
 public:
  SparseMirror(CommandQueue& queue, size_t size) : QueueMirror(queue, size), pages_(size, Pages::Use::Sparse) {
    set_host({pages_.data(), size});
  }
  SparseMirror(const SparseMirror&) = delete;
  SparseMirror& operator=(const SparseMirror&) = delete;

  // A step that failed may have left a transfer queued, and the driver does not own these pages.
  ~SparseMirror() override { driver().finish.unchecked(queue().get()); }

 private:
  Pages pages_;
};

class BuiltInCall final : public QueuedKernel {
 public:
  BuiltInCall(CommandQueue& queue, const BuiltInKernel& kernel)
      : queue_(queue), call_(queue.hardware(), build_program(queue, kernel.opencl_c), kernel.symbol) {}

  void launch(size_t threads, const void* source, void* destination, std::span<const std::byte> parameters) override {
    if ((ask(source, kMemoryFlags) & CL_MEM_WRITE_ONLY) != 0)
      reject("a cl_mem that is to be read is CL_MEM_WRITE_ONLY");
    if ((ask(destination, kMemoryFlags) & CL_MEM_READ_ONLY) != 0)
      reject("a cl_mem that is to be written is CL_MEM_READ_ONLY");
    call_.set(0, memory_named(source));
    call_.set(1, memory_named(destination));
    call_.set(2, parameters);
    call_.cover(threads);
    call_.launch(queue_);
  }

 private:
  CommandQueue& queue_;
  Call call_;
};

}  // namespace

CommandQueue::CommandQueue(Hardware hardware, cl_command_queue given) : hardware_(std::move(hardware)) {
  borrowed_.reserve(kMostBorrowed);
  if (given == nullptr) {
    context_ = common_context(hardware_);
    queue_ = OwnedQueue(driver().create_queue(context(), hardware_.handle, 0));
    return;
  }
  if ((driver().queue_info.ask(given, kQueueProperties) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    reject("the OpenCL queue that was given runs its commands out of order; camber needs an in-order one");
  }
  cl_context context = driver().queue_info.ask(given, kQueueContext);
  driver().retain_context(context);
  context_ = std::make_shared<const Context>(context);
  driver().retain_queue(given);
  queue_ = OwnedQueue(given);
}

std::unique_ptr<CommandQueue> CommandQueue::profiling_twin() const {
  const OwnedQueue twin(driver().create_queue(context(), hardware_.handle, CL_QUEUE_PROFILING_ENABLE));
  return std::make_unique<CommandQueue>(hardware_, twin.get());
}

// The driver refuses to allocate nothing.
Memory CommandQueue::allocate(size_t size, cl_bitfield flags) const {
  if (size > hardware_.limits.allocation_bytes) {
    fail(ErrorKind::Device, "{} bytes are needed in one allocation, but the limit of {} is {}", size, device(),
         hardware_.limits.allocation_bytes);
  }
  return Memory(driver().create_buffer(context(), flags, std::max<size_t>(size, 1), nullptr));
}

Memory CommandQueue::allocate(const Image& image, cl_bitfield flags) const {
  const cl_image_format format = {CL_RGBA,
                                  static_cast<cl_channel_type>(image.dtype == DType::F16 ? CL_HALF_FLOAT : CL_FLOAT)};
  const cl_image_desc description = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = image.width, .image_height = image.height};
  return Memory(driver().create_image(context(), flags, &format, &description, nullptr));
}

void CommandQueue::zero(void* memory, size_t offset, size_t size) {
  static constexpr uint32_t kZero = 0;
  const size_t pattern_bytes = (offset | size) % sizeof kZero == 0 ? sizeof kZero : 1;
  if (size > 0) submit(driver().fill, nullptr, memory_named(memory), &kZero, pattern_bytes, offset, size);
}

void CommandQueue::note_submission(const char* symbol, cl_int result) {
  if (result == CL_SUCCESS) {
    if (++unmarked_ % kCommandsPerFlush == 0) driver().flush.unchecked(get());  // a failure shows at the marker
    return;
  }
  if (!borrowed_.empty()) driver().finish.unchecked(get());  // the caller may free that memory next
  borrowed_.clear();
  fail_call(symbol, result);
}

void CommandQueue::check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const {
  const auto subject = [&] { return describe_buffer(role, name); };
  uint32_t type = 0;
  const cl_int result =
      driver().memory_info.unchecked(memory_named(data), kMemoryType.code, sizeof type, &type, nullptr);
  if (result != CL_SUCCESS || type != CL_MEM_OBJECT_BUFFER) {
    reject("the {} is said to be in the memory of {}, but is no OpenCL buffer", subject(), device());
  }
  if (ask(data, kMemoryContext) != context()) {
    reject("the {} is in another OpenCL context than camber uses on {}; pass a queue of that context as opencl_queue",
           subject(), device());
  }
  if (const size_t room = ask(data, kMemorySize); size > room) {
    reject("the {} takes {} bytes, but its allocation on {} ends after {}", subject(), size, device(), room);
  }
}

// What is no buffer at all is left for check_memory() to name.
Position CommandQueue::position_of(const void* data) const {
  uintptr_t parent = 0;
  driver().memory_info.unchecked(memory_named(data), kMemoryParent.code, sizeof parent, &parent, nullptr);
  return parent == 0 ? Position{reinterpret_cast<uintptr_t>(data), 0} : Position{parent, ask(data, kMemoryOffset)};
}

// Later launches may read an output, so that must be readable too.
bool CommandQueue::can_use_in_place(const void* data, bool is_written) const {
  const cl_bitfield flags = ask(data, kMemoryFlags);
  if ((flags & (is_written ? CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY)) != 0) return false;
  return (flags & CL_MEM_USE_HOST_PTR) == 0 || is_aligned(ask(data, kMemoryHostPointer));
}

// A buffer cannot be kept for the next step: the memory may be freed by then, and a driver may cache its contents.
const void* CommandQueue::borrow(const void* data, size_t size) {
  if (!hardware_.shares_host_memory || size < kLeastBorrowedBytes || !is_aligned(data) ||
      borrowed_.size() == kMostBorrowed) {
    return nullptr;
  }
  cl_int result = CL_SUCCESS;
  cl_mem buffer = driver().create_buffer.unchecked(context(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, size,
                                                   const_cast<void*>(data), &result);
  return result == CL_SUCCESS ? borrowed_.emplace_back(buffer).get() : nullptr;
}

void CommandQueue::copy(void* destination, const void* source, size_t size) {
  submit(driver().copy, nullptr, memory_named(source), memory_named(destination), size_t{0}, size_t{0}, size);
}

std::unique_ptr<Mirror> CommandQueue::make_mirror(size_t size) { return std::make_unique<MappedMirror>(*this, size); }

std::unique_ptr<Mirror> CommandQueue::make_sparse_mirror(size_t size) {
  return std::make_unique<SparseMirror>(*this, size);
}

std::unique_ptr<QueuedKernel> CommandQueue::load(const BuiltInKernel& kernel) {
  return std::make_unique<BuiltInCall>(*this, kernel);
}

bool CommandQueue::finish(const Deadline& deadline) {
  if (!wait(deadline)) return false;
  borrowed_.clear();
  return true;
}

// clFinish alone would not do: it need not report a command that failed as it ran.
bool CommandQueue::wait(const Deadline& deadline) {
  if (unmarked_ > 0) {
    cl_event marker = nullptr;
    submit(driver().mark, &marker);
    marker_ = Event(marker);
    unmarked_ = 0;
  }
  if (marker_.get() == nullptr) return true;
  (deadline.time() ? driver().flush : driver().finish)(get());
  if (!poll_until(deadline, [this] { return has_passed_marker(); })) return false;
  const Event ended = std::move(marker_);
  const cl_int result = driver().event_info.ask(ended.get(), kEventStatus);
  if (result == CL_SUCCESS) return true;
  borrowed_.clear();
  fail_call("a queued OpenCL command", result);
}

bool CommandQueue::has_passed_marker() const {
  cl_int status = CL_SUCCESS;
  driver().event_info.unchecked(marker_.get(), kEventStatus.code, sizeof status, &status, nullptr);
  return status <= CL_SUCCESS;
}

bool CommandQueue::is_busy() const noexcept { return marker_.get() != nullptr && !has_passed_marker(); }

}  // namespace camber::opencl
