#include "compiler/backends/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/cancellation.h"

namespace camber::codegen {

void in_parallel(size_t count, int jobs, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&, token = CancellationScope::token()] {
    const CancellationScope scope(token);
    try {
      for (size_t item = next++; item < count; item = next++) work(item);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min<size_t>(jobs, count));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, drain);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace camber::codegen
