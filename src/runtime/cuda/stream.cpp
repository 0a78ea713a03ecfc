#include "runtime/cuda/stream.h"

#include <algorithm>

#include "base/os/pages.h"
#include "base/shape.h"

namespace camber::cuda {
namespace {

class StreamMirror final : public Mirror {
 public:
  StreamMirror(const Stream& stream, std::shared_ptr<void> host, DeviceMemory device, size_t size)
      : stream_(stream), size_(size), host_(std::move(host)), device_(std::move(device)) {}

  std::span<std::byte> host() const override { return {static_cast<std::byte*>(host_.get()), size_}; }

  void* device() const override {
    return reinterpret_cast<void*>(device_.get());  // NOLINT(performance-no-int-to-ptr)
  }

  void upload(size_t offset, size_t size) override {
    const Current current(stream_.context());
    driver().upload(device_.get() + offset, host().data() + offset, size, stream_.get());
  }

  void download(size_t offset, size_t size) override {
    const Current current(stream_.context());
    driver().download(host().data() + offset, device_.get() + offset, size, stream_.get());
  }

 private:
  const Stream& stream_;
  size_t size_;
  std::shared_ptr<void> host_;
  DeviceMemory device_;
};

class StreamKernel final : public QueuedKernel {
 public:
  StreamKernel(const Stream& stream, const BuiltInKernel& kernel)
      : stream_(stream),
        module_(stream.load_built_in(kernel, Need::Required)),
        function_(function_in(stream.context(), module_, kernel.symbol)) {}

  void launch(size_t threads, const void* source, void* destination, std::span<const std::byte> parameters) override {
    const Current current(stream_.context());
    std::array<void*, 3> arguments = {static_cast<void*>(&source), static_cast<void*>(&destination),
                                      const_cast<std::byte*>(parameters.data())};
    const auto blocks = static_cast<unsigned>(divide_up(threads, kBuiltInBlock));
    driver().launch_kernel(function_, blocks, 1, 1, kBuiltInBlock, 1, 1, 0, stream_.get(), arguments.data(), nullptr);
  }

 private:
  const Stream& stream_;
  Module module_;
  FunctionHandle function_;
};

}  // namespace

std::string name_of(const Gpu& gpu) { return formatted("cuda:{}", gpu.ordinal); }

Stream::Stream(const Gpu& gpu)
    : name_(name_of(gpu)), context_(gpu), stream_(context_, driver().create_stream, kStreamNonBlocking) {}

// The driver refuses to allocate nothing, hence the one byte here and below.
DeviceMemory Stream::allocate(size_t size) const { return {context_, driver().allocate, std::max<size_t>(size, 1)}; }

DeviceMemory Stream::allocate_zeroed(size_t size) const {
  DeviceMemory memory = allocate(size);
  const Current current(context_);
  if (size > 0) driver().fill(memory.get(), 0, size, get());
  return memory;
}

PinnedMemory Stream::allocate_pinned(size_t size) const {
  PinnedMemory memory(context_, driver().allocate_pinned, std::max<size_t>(size, 1), kHostMemoryMapped);
  std::fill_n(static_cast<std::byte*>(memory.get()), size, std::byte{0});
  return memory;
}

Module Stream::load_built_in(const BuiltInKernel& kernel, Need need) const {
  const char* text = nullptr;
  for (const Ptx& ptx : kernel.ptx) {
    if (text == nullptr || ptx.architecture <= context_.gpu().architecture) text = ptx.text;
  }
  if (text == nullptr && need == Need::Required) {
    fail(ErrorKind::Device, "this build of camber lacks the kernel {}; build it again with clang 18 or newer installed",
         kernel.symbol);
  }
  const auto load = [&](ModuleHandle* module) {
    if (text == nullptr) return;
    const Result result = driver().load_module.unchecked(module, text);
    if (need == Need::Optional && (result == kPtxCompilerNotFound || result == kPtxCompilerDisabled)) return;
    driver().load_module.check(result);
  };
  return {context_, load};
}

void Stream::check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const {
  static constexpr std::array kAsked = {kPointerMemoryType, kPointerDeviceOrdinal, kPointerRangeStart,
                                        kPointerRangeSize};
  unsigned type = 0;
  int ordinal = -1;
  Address start = 0;
  size_t length = 0;
  std::array<void*, kAsked.size()> answers = {&type, &ordinal, &start, &length};
  const Current current(context_);
  driver().pointer_attributes(kAsked.size(), kAsked.data(), answers.data(), address_of(data));

  const auto subject = [&] { return describe_buffer(role, name); };
  if (type != kMemoryTypeDevice) reject("the {} is said to be in the memory of {}, but is not", subject(), name_);
  if (ordinal != context_.gpu().ordinal) {
    reject("the {} is in the memory of cuda:{}, not of {}", subject(), ordinal, name_);
  }
  if (const size_t room = start + length - address_of(data); size > room) {
    reject("the {} takes {} bytes, but its allocation on {} ends after {}", subject(), size, name_, room);
  }
}

bool Stream::can_use_in_place(const void* data, bool /*is_written*/) const {
  return address_of(data) % kVectorAlignment == 0;
}

void Stream::copy(void* destination, const void* source, size_t size) {
  const Current current(context_);
  driver().copy(address_of(destination), address_of(source), size, get());
}

void Stream::zero(void* memory, size_t offset, size_t size) {
  const Current current(context_);
  if (size > 0) driver().fill(address_of(memory) + offset, 0, size, get());
}

std::unique_ptr<Mirror> Stream::make_mirror(size_t size) {
  const auto host = std::make_shared<PinnedMemory>(allocate_pinned(size));
  return std::make_unique<StreamMirror>(*this, std::shared_ptr<void>(host, host->get()), allocate_zeroed(size), size);
}

std::unique_ptr<Mirror> Stream::make_sparse_mirror(size_t size) {
  const auto host = std::make_shared<Pages>(size, Pages::Use::Sparse);
  return std::make_unique<StreamMirror>(*this, std::shared_ptr<void>(host, host->data()), allocate(size), size);
}

std::unique_ptr<QueuedKernel> Stream::load(const BuiltInKernel& kernel) {
  return std::make_unique<StreamKernel>(*this, kernel);
}

bool Stream::finish(const Deadline& deadline) {
  const Current current(context_);
  if (!deadline.time()) {
    driver().wait_for_stream(get());
    return true;
  }
  return poll_until(deadline, [this] {
    const Result result = driver().query_stream.unchecked(get());
    if (result != kNotReady) driver().query_stream.check(result);
    return result == kSuccess;
  });
}

bool Stream::is_busy() const noexcept {
  bool is_busy = false;
  context_.quietly([&] { is_busy = driver().query_stream.unchecked(get()) == kNotReady; });
  return is_busy;
}

FunctionHandle function_in(const Context& context, const Module& module, const char* symbol) {
  const Current current(context);
  FunctionHandle function = nullptr;
  driver().find_function(&function, module.get(), symbol);
  return function;
}

}  // namespace camber::cuda
