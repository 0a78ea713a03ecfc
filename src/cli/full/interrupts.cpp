#include "cli/full/interrupts.h"

#include "base/files.h"

namespace camber::cli {
namespace {

// Dismisses the watcher. It is ignored by default, so nobody else has a use for sending it.
constexpr int kDismissal = SIGURG;

sigset_t watched_signals() {
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, kDismissal);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action = {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) sigaddset(&watched, number);
  }
  return watched;
}

void watch(sigset_t watched) {
  int number = 0;
  if (sigwait(&watched, &number) != 0 || number == kDismissal) return;
  TemporaryFolder::remove_all_now();
  pthread_sigmask(SIG_UNBLOCK, &watched, nullptr);
  std::raise(number);
}

}  // namespace

InterruptCleanup::InterruptCleanup() {
  const sigset_t watched = watched_signals();
  pthread_sigmask(SIG_BLOCK, &watched, &saved_mask_);
  watcher_ = std::thread(watch, watched);
}

InterruptCleanup::~InterruptCleanup() {
  pthread_kill(watcher_.native_handle(), kDismissal);
  watcher_.join();
  pthread_sigmask(SIG_SETMASK, &saved_mask_, nullptr);
}

}  // namespace camber::cli
