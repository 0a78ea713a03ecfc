// Leaving nothing behind on Ctrl-C.
#pragma once

#include <csignal>
#include <thread>

namespace camber::cli {

// While it lives, SIGINT, SIGTERM and SIGHUP remove every TemporaryFolder before they end the process. Make it before
// any other thread starts.
class InterruptCleanup {
 public:
  InterruptCleanup();
  InterruptCleanup(const InterruptCleanup&) = delete;
  InterruptCleanup& operator=(const InterruptCleanup&) = delete;
  ~InterruptCleanup();

 private:
  sigset_t saved_mask_ = {};
  std::thread watcher_;
};

}  // namespace camber::cli
