#include "base/os/threads.h"

#include "base/os/form.h"

#ifdef CAMBER_LINUX_FORM
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif
#include <pthread.h>

#include <csignal>
#include <system_error>

#include "base/error.h"

namespace camber {
namespace {

// Blocks every signal but those that a thread's own faults raise, for new threads to inherit.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_ = {};
};

}  // namespace

std::thread start_worker(std::function<void()> body) {
  const SignalsBlocked blocked;
  try {
    std::thread worker(std::move(body));
#ifdef CAMBER_LINUX_FORM
    pthread_setname_np(worker.native_handle(), "camber worker");
#endif
    return worker;
  } catch (const std::system_error& error) {
    fail(ErrorKind::Environment, "cannot start a thread: {}; ask for fewer", error.what());
  }
}

#ifdef CAMBER_LINUX_FORM

void sleep_while(const std::atomic<uint32_t>& word, uint32_t value) {
  while (word.load() == value) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void wake_sleeper(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

#else

void sleep_while(const std::atomic<uint32_t>& word, uint32_t value) { word.wait(value); }

void wake_sleeper(std::atomic<uint32_t>& word) { word.notify_one(); }

#endif

}  // namespace camber
