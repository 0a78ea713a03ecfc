// Stopping long work from another thread. Whatever waits or loops for long calls throw_if_cancelled() now and then.
#pragma once

#include <exception>
#include <stop_token>

namespace camber {

// It is no Error, so nothing that recovers from a failure takes it for one.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

// While it lives, a stop that is requested through `token` cancels the work of this thread.
class CancellationScope {
 public:
  explicit CancellationScope(std::stop_token token);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  // This thread's, for the scope of a thread that works on its behalf.
  static std::stop_token token();

 private:
  std::stop_token outer_;
};

// A wait wakes at least this often to call throw_if_cancelled().
inline constexpr int kCancellationPollMs = 50;

void throw_if_cancelled();

}  // namespace camber
