#include "runtime/plug_in/driver_queue.h"

#include <algorithm>
#include <array>

#include "base/os/pages.h"
#include "runtime/plug_in/kernels.h"

namespace camber::plug_in {
namespace {

// An address is this mark, which no pointer has, the number of an entry, and an offset.
constexpr uintptr_t kMark = uintptr_t{1} << 62;
constexpr uintptr_t kEntrySpan = uintptr_t{1} << 40;

constexpr size_t kLeastBorrowedBytes = size_t{64} << 10;  // less is copied sooner than it is mapped
constexpr size_t kMostBorrowed = 16;
constexpr size_t kUsualReads = 64;

size_t number_of(const void* address) { return (reinterpret_cast<uintptr_t>(address) ^ kMark) / kEntrySpan; }
size_t offset_of(const void* address) { return reinterpret_cast<uintptr_t>(address) % kEntrySpan; }

class DriverMirror final : public Mirror {
 public:
  DriverMirror(DriverQueue& queue, size_t size, Pages::Use use)
      : queue_(queue), pages_(size, use), host_(pages_.data(), size), device_(queue.allocate({.size = size})) {}

  std::span<std::byte> host() const override { return host_; }
  void* device() const override { return device_.get(); }

  void upload(size_t offset, size_t size) override {
    queue_.write(device_.get() + offset, host_.subspan(offset, size));
  }
  void download(size_t offset, size_t size) override {
    queue_.read_later(device_.get() + offset, host_.subspan(offset, size));
  }

 private:
  DriverQueue& queue_;
  Pages pages_;
  std::span<std::byte> host_;
  DriverQueue::Memory device_;
};

class BuiltInCall final : public QueuedKernel {
 public:
  BuiltInCall(DriverQueue& queue, const BuiltInKernel& kernel)
      : queue_(queue), kernel_(load_kernel(queue.driver(), kernel)) {}

  void launch(size_t threads, const void* source, void* destination, std::span<const std::byte> parameters) override {
    Call& call = next_call();
    if (call.parameters == nullptr) call.parameters = queue_.allocate({.size = parameters.size()});
    queue_.write(call.parameters.get(), parameters);
    const std::array arguments = {queue_.argument_at(source, false), queue_.argument_at(destination, true),
                                  queue_.argument_at(call.parameters.get(), false)};
    const camber_launch launch = {kernel_.get(), divide_up(threads, kBuiltInBlock), kBuiltInBlock, arguments.data(),
                                  arguments.size()};
    const std::array places = {queue_.identity_of(source), queue_.identity_of(destination)};
    if (call.blocks != launch.blocks) {
      call.recording = queue_.driver().record({&launch, 1});
    } else if (call.places != places) {
      queue_.driver().rebind(call.recording, 0, launch);
    }
    call.blocks = launch.blocks;
    call.places = places;
    queue_.submit(call.recording);
  }

 private:
  // Each launch that may be running has its own.
  struct Call {
    DriverQueue::Memory parameters;
    Handle recording;
    size_t blocks = 0;
    std::array<DriverQueue::Identity, 2> places;
  };

  Call& next_call() {
    if (used_ == calls_.size() && times_idle_ == queue_.times_idle()) static_cast<void>(queue_.wait({}));
    if (std::exchange(times_idle_, queue_.times_idle()) != queue_.times_idle()) used_ = 0;
    return calls_[used_++];
  }

  DriverQueue& queue_;
  Handle kernel_;
  std::array<Call, 4> calls_;
  size_t used_ = 0;
  uint64_t times_idle_ = 0;
};

}  // namespace

void Free::operator()(std::byte* address) const { queue->entries_[number_of(address)] = {}; }

DriverQueue::DriverQueue(const Driver& driver) : driver_(driver) {
  borrowed_.reserve(kMostBorrowed);
  reads_.reserve(kUsualReads);
}

DriverQueue::Memory DriverQueue::enter(Handle handle, size_t size) {
  const size_t number = std::ranges::find(entries_, 0U, &Entry::serial) - entries_.begin();
  if (number == entries_.size()) entries_.emplace_back();
  entries_[number] = {std::move(handle), size, ++serial_};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed
  return Memory(reinterpret_cast<std::byte*>(kMark + number * kEntrySpan), {this});
}

DriverQueue::Memory DriverQueue::allocate(camber_allocation allocation) {
  if (allocation.size >= kEntrySpan)
    fail(ErrorKind::Device, "{} cannot hold {} bytes in one allocation", device(), allocation.size);
  allocation.size = std::max<size_t>(allocation.size, 1);
  Memory memory = enter(driver_.make("allocate memory", &camber_driver::allocate, &allocation), allocation.size);
  if (entries_.capacity() < entries_.size() + kMostBorrowed) entries_.reserve(2 * entries_.size() + kMostBorrowed);
  return memory;
}

const DriverQueue::Entry& DriverQueue::entry_of(const void* address) const { return entries_.at(number_of(address)); }

camber_argument DriverQueue::argument_at(const void* address, bool is_written) const {
  return {entry_of(address).handle.get(), offset_of(address), is_written ? 1 : 0};
}

void DriverQueue::write(const void* address, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  do_reads();
  driver_.call("write memory", &camber_driver::write, entry_of(address).handle.get(), offset_of(address), bytes.data(),
               bytes.size());
}

void DriverQueue::read(const void* address, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  driver_.call("read memory", &camber_driver::read, entry_of(address).handle.get(), offset_of(address), bytes.data(),
               bytes.size());
}

// A failure drops the rest too, since their memory may be gone by the next call.
void DriverQueue::do_reads() {
  try {
    for (const auto& [address, bytes] : reads_) read(address, bytes);
  } catch (const Error&) {
    reads_.clear();
    throw;
  }
  reads_.clear();
}

void DriverQueue::submit(const Handle& recording) {
  do_reads();
  has_submitted_ = true;
  driver_.call("submit launches", &camber_driver::submit, recording.get());
}

bool DriverQueue::wait(const Deadline& deadline) {
  const auto is_idle = [this] {
    int answer = 0;
    driver_.call("run its work", &camber_driver::poll, &answer);
    return answer != 0;
  };
  try {
    if (has_submitted_ && deadline.time() && !poll_until(deadline, is_idle)) {
      reads_.clear();
      return false;
    }
    if (has_submitted_) driver_.call("run its work", &camber_driver::wait);
  } catch (const Error&) {
    reads_.clear();
    throw;
  }
  has_submitted_ = false;
  ++times_idle_;
  do_reads();
  return true;
}

bool DriverQueue::finish(const Deadline& deadline) {
  if (!wait(deadline)) return false;
  borrowed_.clear();
  return true;
}

// A device that has failed will never be idle, and is not waited for.
bool DriverQueue::is_busy() const noexcept {
  int is_idle = 0;
  return has_submitted_ && !driver_.is_inherited() &&
         driver_.table().poll(driver_.table().context, &is_idle) == nullptr && is_idle == 0;
}

void DriverQueue::check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const {
  if (number_of(data) < entries_.size() && offset_of(data) + size <= entry_of(data).size) return;
  reject("the {} is said to be in the memory of {}, which takes only host memory", describe_buffer(role, name),
         device());
}

bool DriverQueue::can_use_in_place(const void* data, bool /*is_written*/) const {
  return offset_of(data) % (has_addresses() ? kVectorAlignment : kEntrySpan) == 0;
}

const void* DriverQueue::borrow(const void* data, size_t size) {
  if (driver_.table().map == nullptr || size < kLeastBorrowedBytes || borrowed_.size() == kMostBorrowed ||
      reinterpret_cast<uintptr_t>(data) % kVectorAlignment != 0) {
    return nullptr;
  }
  void* mapped = nullptr;
  driver_.call("map host memory", &camber_driver::map, data, size, &mapped);
  return mapped == nullptr ? nullptr : borrowed_.emplace_back(enter(Handle(mapped, {&driver_}), size)).get();
}

// Through the host, since callers have no memory of this device and no usual step needs it.
void DriverQueue::copy(void* destination, const void* source, size_t size) {
  std::vector<std::byte> bytes(size);
  read(source, bytes);
  write(destination, bytes);
}

void DriverQueue::zero(void* memory, size_t offset, size_t size) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  static const Pages& zeros = *new Pages(kPieceBytes, Pages::Use::Sparse);
  for (size_t done = 0; done < size; done += kPieceBytes) {
    write(static_cast<std::byte*>(memory) + offset + done, {zeros.data(), std::min(kPieceBytes, size - done)});
  }
}

std::unique_ptr<Mirror> DriverQueue::make_mirror(size_t size) {
  auto mirror = std::make_unique<DriverMirror>(*this, size, Pages::Use::Whole);
  zero(mirror->device(), 0, size);
  return mirror;
}

std::unique_ptr<Mirror> DriverQueue::make_sparse_mirror(size_t size) {
  return std::make_unique<DriverMirror>(*this, size, Pages::Use::Sparse);
}

std::unique_ptr<QueuedKernel> DriverQueue::load(const BuiltInKernel& kernel) {
  return std::make_unique<BuiltInCall>(*this, kernel);
}

}  // namespace camber::plug_in
