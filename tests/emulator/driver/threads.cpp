#include "driver/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <thread>

#include "driver/memory.h"
#include "driver/status.h"

namespace camber::emulator {
namespace {

constexpr size_t kStackSize = 64 << 10;
constexpr size_t kSharedAlignment = 16;
constexpr std::array kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};

enum class Place { Start, Barrier, Collective, End };

struct Stop {
  Place place = Place::Start;
  int line = 0;

  bool operator==(const Stop&) const = default;
};

// makecontext only gives a fiber its stack. Switches use _longjmp, which unlike swapcontext makes no system call.
struct Fiber {
  Stop stop;
  void* operands = nullptr;
  jmp_buf start;
  jmp_buf resume;
};

// DeviceAccess guards all this.
struct {
  std::array<Fiber, kMostThreads> fibers;
  unsigned fiber_count = 0;
  jmp_buf scheduler;
  const Kernel* kernel = nullptr;
  void* const* arguments = nullptr;
  Collective collective = nullptr;
  std::thread::id host_thread;
  volatile sig_atomic_t signal = 0;
} running;

Fiber& current_fiber() { return running.fibers[machine().thread]; }

void stop_at(Place place, int line) {
  Fiber& fiber = current_fiber();
  fiber.stop = {place, line};
  if (_setjmp(fiber.resume) == 0) _longjmp(running.scheduler, 1);
}

void meet_block(int line) { stop_at(Place::Barrier, line); }

void meet_warp(int line, Collective collective, void* operands) {
  running.collective = collective;
  current_fiber().operands = operands;
  stop_at(Place::Collective, line);
}

// This frame is never left, so `start` serves every block, even after a fault.
void fiber_main() {
  if (_setjmp(current_fiber().start) != 0) running.kernel->call(running.arguments);
  stop_at(Place::End, 0);
}

void create_fiber() {
  machine().thread = running.fiber_count++;
  ucontext_t context;
  getcontext(&context);
  context.uc_link = nullptr;
  context.uc_stack.ss_sp = (new GuardedBytes(kStackSize, 1))->data();
  context.uc_stack.ss_size = kStackSize - machine().thread % 32 * 320;  // so that their tops share no cache set
  makecontext(&context, fiber_main, 0);
  if (_setjmp(running.scheduler) == 0) setcontext(&context);
}

// While it lives, a fault in a fiber returns to the scheduler.
class FaultTrap {
 public:
  FaultTrap() {
    running.host_thread = std::this_thread::get_id();
    running.signal = 0;
    struct sigaction action = {};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    for (const int signal : kFaultSignals) sigaction(signal, &action, &earlier_[signal]);
  }
  ~FaultTrap() {
    for (const int signal : kFaultSignals) sigaction(signal, &earlier_[signal], nullptr);
  }

 private:
  static void on_fault(int signal) {
    if (std::this_thread::get_id() == running.host_thread) {
      running.signal = signal;
      _longjmp(running.scheduler, 1);
    }
    sigaction(signal, &earlier_[signal], nullptr);  // some other thread's fault, which will now happen again
  }

  static inline struct sigaction earlier_[NSIG];
};

[[noreturn]] void fault(Status status, std::string_view what) {
  refuse(status, formatted("{}, block {}: {}", running.kernel->name, machine().block, what));
}

void run_until_it_stops(unsigned thread) {
  machine().thread = thread;
  Fiber& fiber = current_fiber();
  if (_setjmp(running.scheduler) == 0) _longjmp(fiber.stop.place == Place::Start ? fiber.start : fiber.resume, 1);
  if (running.signal == 0) return;
  if (running.signal == SIGSEGV) fault(Status::IllegalAddress, formatted("thread {} went out of bounds", thread));
  if (running.signal == SIGFPE) fault(Status::LaunchFailed, formatted("thread {} divided by zero", thread));
  fault(Status::MisalignedAddress, formatted("thread {} made a misaligned access", thread));
}

std::string describe(const Stop& stop) {
  if (stop.place == Place::End) return "has ended";
  return formatted("is at the {} on line {}", stop.place == Place::Barrier ? "barrier" : "warp operation", stop.line);
}

Stop common_stop(unsigned first, unsigned end) {
  const Stop stop = running.fibers[first].stop;
  for (unsigned thread = first; thread < end; ++thread) {
    const Stop other = running.fibers[thread].stop;
    if (other == stop) continue;
    fault(Status::LaunchFailed,
          formatted("thread {} {}, but thread {} {}", first, describe(stop), thread, describe(other)));
  }
  return stop;
}

unsigned in_order(unsigned step, unsigned count, bool backwards) { return backwards ? count - 1 - step : step; }

// A warp goes all the way to a barrier before the next one starts, which is the worst that a race can meet.
void run_warp(unsigned first, unsigned lanes, bool backwards) {
  for (;;) {
    for (unsigned step = 0; step < lanes; ++step) run_until_it_stops(first + in_order(step, lanes, backwards));
    if (common_stop(first, first + lanes).place != Place::Collective) return;
    if (lanes != kWarpSize) fault(Status::LaunchFailed, "a warp operation in a part of a warp");
    void* operands[kWarpSize];
    for (unsigned lane = 0; lane < lanes; ++lane) operands[lane] = running.fibers[first + lane].operands;
    running.collective(operands);
  }
}

void run_block(unsigned threads, std::mt19937& random) {
  machine().has_awaited = false;
  for (unsigned thread = 0; thread < threads; ++thread) running.fibers[thread].stop = {};
  const unsigned warps = (threads + kWarpSize - 1) / kWarpSize;
  do {
    const bool backwards = random() % 2 == 1;
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned first = in_order(step, warps, backwards) * kWarpSize;
      run_warp(first, std::min<unsigned>(kWarpSize, threads - first), backwards);
    }
  } while (common_stop(0, threads).place != Place::End);
}

}  // namespace

Machine& machine() {
  static constinit Machine only = {.meet_block = meet_block, .meet_warp = meet_warp};
  return only;
}

void run_grid(const Kernel& kernel, bool must_await, const Geometry& geometry, void* const* arguments,
              std::mt19937& random) {
  const unsigned blocks = count(geometry.grid), threads = count(geometry.block);
  while (running.fiber_count < threads) create_fiber();
  const GuardedBytes shared(geometry.shared_bytes, kSharedAlignment);
  running.kernel = &kernel;
  running.arguments = arguments;
  machine().grid_size = geometry.grid;
  machine().block_size = geometry.block;
  machine().shared_memory = shared.data();

  const FaultTrap trap;
  const bool backwards = random() % 2 == 1;
  for (unsigned step = 0; step < blocks; ++step) {
    machine().block = in_order(step, blocks, backwards);
    shared.poison();
    run_block(threads, random);
    if (must_await && !machine().has_awaited) fault(Status::LaunchFailed, "it ended without await_earlier_kernels");
    if (shared.was_overrun()) fault(Status::IllegalAddress, "it wrote outside its shared memory");
  }
  if (any_allocation_was_overrun()) {
    refuse(Status::IllegalAddress, formatted("{} wrote just outside an allocation", kernel.name));
  }
}

}  // namespace camber::emulator
