// Threads that walk a list of launches together.
//
// No thread leads. Whichever finishes the last task of a launch opens the next one: it runs a lone task itself, and
// otherwise deals each thread a contiguous share. Threads work through their own share and then steal, so a launch
// waits only for tasks that have started, never for a thread that is asleep or has lost its core.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/forks.h"

namespace camber::cpu {

class LaunchList {
 public:
  // Called with 0, 1, 2 and so on, while no task runs. Gives that launch's number of tasks, or nothing past the last
  // one.
  virtual std::optional<uint32_t> open(size_t launch) noexcept = 0;

  // `thread` is below the size of the team, and no two tasks run at once with the same one.
  virtual void run(size_t launch, uint32_t task, unsigned thread) noexcept = 0;

 protected:
  ~LaunchList() = default;
};

class ThreadTeam {
 public:
  // The caller of run() counts as one of `size`. The others sleep between runs.
  explicit ThreadTeam(unsigned size);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  // Runs every task, in the kernels' float mode.
  void run(LaunchList& launches);

 private:
  // Neighbouring cache lines are fetched in pairs.
  static constexpr size_t kApart = 128;

  struct alignas(8) Share {
    uint32_t first;
    uint32_t stop;
  };

  struct alignas(kApart) Seat {
    std::atomic<Share> share = Share{0, 0};
    std::atomic<uint32_t> asleep = 0;
  };

  void serve(unsigned thread);
  void open_from(size_t launch, unsigned thread);
  void deal(uint32_t tasks);
  void work(unsigned thread);
  static std::optional<uint32_t> claim(Seat& seat, bool is_owner);
  void wait_for_news(uint32_t seen, unsigned thread);
  static void wake(Seat& seat);
  void dismiss();

  std::vector<Seat> seats_;
  std::vector<std::thread> workers_;
  std::chrono::microseconds spin_limit_;
  ProcessMark starter_;

  // A thread may read these two only while it holds a task, which keeps the launch open.
  alignas(kApart) LaunchList* launches_ = nullptr;
  size_t launch_ = 0;
  std::atomic<uint32_t> unfinished_ = 0;

  alignas(kApart) std::atomic<uint32_t> news_ = 0;  // changes when tasks are dealt, a run ends or the team does
  std::atomic<bool> running_ = false;
  std::atomic<bool> dismissed_ = false;
};

}  // namespace camber::cpu
