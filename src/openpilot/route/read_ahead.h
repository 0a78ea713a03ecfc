// A thread that fills a few slots ahead of their reader, in a ring.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace camber::replay {

template <class Slot>
class ReadAhead {
 public:
  // `fill` returns false at the end.
  ReadAhead(size_t slots, std::function<bool(Slot&)> fill)
      : slots_(slots), fill_(std::move(fill)), thread_([this] { work(); }) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  // Waits for the slot that is being filled.
  ~ReadAhead() {
    change([&] { stopping_ = true; });
    thread_.join();
  }

  // Gives the last slot back. At the end it returns null, or throws what `fill` threw.
  const Slot* next() {
    change([&] { released_ = taken_; });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return taken_ < filled_ || ended_; });
    if (taken_ < filled_) return &slots_[taken_++ % slots_.size()];
    if (fault_) std::rethrow_exception(fault_);
    return nullptr;
  }

 private:
  template <class Change>
  void change(const Change& apply) {
    {
      const std::lock_guard lock(mutex_);
      apply();
    }
    changed_.notify_all();
  }

  bool await_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return filled_ - released_ < slots_.size() || stopping_; });
    return !stopping_;
  }

  void work() {
    try {
      while (await_room() && fill_(slots_[filled_ % slots_.size()])) change([&] { ++filled_; });
    } catch (...) {
      fault_ = std::current_exception();
    }
    change([&] { ended_ = true; });
  }

  std::vector<Slot> slots_;
  std::function<bool(Slot&)> fill_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0;  // these three count from the start, and never pass each other
  size_t taken_ = 0;
  size_t released_ = 0;
  bool ended_ = false;
  bool stopping_ = false;
  std::exception_ptr fault_;
  std::thread thread_;
};

}  // namespace camber::replay
