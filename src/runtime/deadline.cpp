#include "runtime/deadline.h"

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/os/threads.h"

namespace camber {
namespace {

constexpr double kLongestSeconds = 1e9;  // the clock's ticks would overflow at about nine times this

}  // namespace

Deadline::Deadline(std::optional<double> seconds_from_now) {
  if (!seconds_from_now) return;
  allowed_seconds_ = *seconds_from_now;
  const std::chrono::duration<double> allowed(std::min(*seconds_from_now, kLongestSeconds));
  time_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
}

void fail_as_late(const Deadline& step_deadline) {
  fail(ErrorKind::Deadline, "the step took longer than its step_timeout, {} s, so it was discarded",
       step_deadline.allowed_seconds());
}

void check_timeout(std::optional<double> seconds, std::string_view name) {
  if (seconds && !(*seconds > 0)) reject("{} must be a positive number of seconds, not {}", name, *seconds);
}

bool finishes_by(const Deadline& deadline, std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  std::future<void> outcome = task->get_future();
  start_worker([task] { (*task)(); }).detach();
  if (deadline.time() && outcome.wait_until(*deadline.time()) == std::future_status::timeout) return false;
  outcome.get();
  return !deadline.has_passed();
}

}  // namespace camber
