#include "runtime/queue.h"

#include "runtime/cpu/system.h"

namespace camber {

void release_when_idle(const std::shared_ptr<Queue>& queue, std::shared_ptr<void> resources) noexcept {
  if (!queue->is_busy()) return;
  try {
    cpu::start_worker([queue, resources = std::move(resources)]() mutable {
      while (queue->is_busy()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      resources.reset();
    }).detach();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no thread to be had, the driver waits here
  }
}

}  // namespace camber
