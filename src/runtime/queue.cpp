#include "runtime/queue.h"

#include "base/error.h"
#include "base/os/threads.h"

namespace camber {

std::string describe_buffer(std::string_view role, std::string_view name) {
  return name.empty() ? std::string(role) : formatted("{} {}", role, in_quotes(name));
}

// Without a pause at first, and then with one.
bool poll_until(const Deadline& deadline, const std::function<bool()>& has_ended) {
  const auto spin_end = Deadline::Clock::now() + std::chrono::milliseconds(2);
  while (!has_ended()) {
    if (deadline.has_passed()) return false;
    if (Deadline::Clock::now() > spin_end) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

void release_when_idle(const std::shared_ptr<Queue>& queue, std::shared_ptr<void> resources) noexcept {
  if (!queue->is_busy()) return;
  try {
    start_worker([queue, resources = std::move(resources)]() mutable {
      while (queue->is_busy()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      resources.reset();
    }).detach();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no thread to be had, the driver waits here
  }
}

}  // namespace camber
