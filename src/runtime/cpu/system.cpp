#include "runtime/cpu/system.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <system_error>

#include "base/error.h"

namespace camber::cpu {
namespace {

#ifdef __x86_64__
constexpr uint64_t kKernelMode = 0x9fc0;  // MXCSR: flush to zero, every exception masked, denormals are zero

uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
constexpr uint64_t kKernelMode = 1U << 24;  // FPCR: flush to zero

uint64_t float_mode() {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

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

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed processor";
}

bool request_amx() {
#ifdef __x86_64__
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

std::thread start_worker(std::function<void()> body) {
  const SignalsBlocked blocked;
  try {
    std::thread worker(std::move(body));
    pthread_setname_np(worker.native_handle(), "camber worker");
    return worker;
  } catch (const std::system_error& error) {
    fail(ErrorKind::Environment, "cannot start a thread: {}; ask for fewer", error.what());
  }
}

void sleep_while(const std::atomic<uint32_t>& word, uint32_t value) {
  while (word.load() == value) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void wake_sleeper(const std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

KernelFloatMode::KernelFloatMode() : saved_(float_mode()) { set_float_mode(kKernelMode); }

KernelFloatMode::~KernelFloatMode() { set_float_mode(saved_); }

}  // namespace camber::cpu
