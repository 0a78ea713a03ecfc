// What the CPU back end needs from the operating system and the instruction set.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

namespace camber::cpu {

std::string processor_name();

// Whether this process may use the registers of AMX from now on.
bool request_amx();

// The thread inherits the caller's CPU mask and scheduling policy, and takes none of the application's signals.
std::thread start_worker(std::function<void()> body);

// Blocks while `word` holds `value`. Unlike std::atomic::wait, it neither spins nor yields first.
void sleep_while(const std::atomic<uint32_t>& word, uint32_t value);
void wake_sleeper(const std::atomic<uint32_t>& word);

// One turn of a spin loop.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

// For its lifetime, this thread rounds to nearest, flushes denormals and traps nothing.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  uint64_t saved_;
};

}  // namespace camber::cpu
