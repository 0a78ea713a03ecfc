#include "runtime/cpu/thread_team.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

namespace camber::cpu {
namespace {

// Counts in plain memory, so that ThreadSanitizer also checks the order between launches.
class CountingList final : public LaunchList {
 public:
  explicit CountingList(unsigned seed) : tasks_(60) {
    std::mt19937 generator(seed);
    for (uint32_t& count : tasks_) count = generator() % 2 == 0 ? generator() % 4 : generator() % 200;
  }

  std::optional<uint32_t> open(size_t launch) noexcept override {
    correct_ = correct_ && launch == opened_++ && std::ranges::all_of(runs_, [](int runs) { return runs == 1; });
    if (launch == tasks_.size()) return std::nullopt;
    runs_.assign(tasks_[launch], 0);
    return tasks_[launch];
  }

  void run(size_t launch, uint32_t task, unsigned) noexcept override { runs_[task] += launch + 1 == opened_ ? 1 : 2; }

  bool ran_each_task_once_in_order() const { return correct_ && opened_ == tasks_.size() + 1; }

 private:
  std::vector<uint32_t> tasks_;
  std::vector<int> runs_;
  size_t opened_ = 0;
  bool correct_ = true;
};

// One launch whose tasks all wait for each other, so that every thread must take one.
class Meeting final : public LaunchList {
 public:
  explicit Meeting(unsigned size) : first_tasks(size, UINT32_MAX), cores(size), flushes(size) {}

  std::optional<uint32_t> open(size_t launch) noexcept override {
    return launch == 0 ? std::optional<uint32_t>(10 * first_tasks.size()) : std::nullopt;
  }

  void run(size_t, uint32_t task, unsigned thread) noexcept override {
    if (first_tasks[thread] != UINT32_MAX) return;
    first_tasks[thread] = task;
    cores[thread] = sched_getcpu();
    const volatile float tiny = 1e-30F;
    flushes[thread] = tiny * 1e-10F == 0 ? 1 : 0;
    for (++arrived_; arrived_ < first_tasks.size();) std::this_thread::yield();
  }

  std::vector<uint32_t> first_tasks;
  std::vector<int> cores;
  std::vector<int> flushes;

 private:
  std::atomic<size_t> arrived_ = 0;
};

void expect_correct_runs(unsigned size) {
  ThreadTeam team(size);
  for (unsigned seed = 0; seed < 200; ++seed) {
    CountingList list(seed);
    team.run(list);
    ASSERT_TRUE(list.ran_each_task_once_in_order()) << size << " threads, seed " << seed;
  }
}

int confine_to_one_core() {
  const int core = sched_getcpu();
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(core, &mask);
  EXPECT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
  return core;
}

int workers_awake() {
  int awake = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    if (line.find("(camber worker) R") != std::string::npos) ++awake;
  }
  return awake;
}

TEST(ThreadTeam, RunsEachTaskOnceAndLaunchesInOrder) {
  for (const unsigned size : {1, 2, 3, 8}) expect_correct_runs(size);
}

TEST(ThreadTeam, StartsEachThreadOnItsShareInTheKernelsFloatMode) {
  ThreadTeam team(3);
  Meeting meeting(3);
  team.run(meeting);
  EXPECT_EQ(meeting.first_tasks, (std::vector<uint32_t>{0, 10, 20}));
  EXPECT_EQ(meeting.flushes, std::vector(3, 1));
}

TEST(ThreadTeam, SleepsBetweenRuns) {
  ThreadTeam team(2);
  Meeting meeting(2);
  team.run(meeting);
  for (int wait = 0; wait < 5000 && workers_awake() > 0; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(workers_awake(), 0);
}

TEST(ThreadTeam, StaysInTheInheritedMask) {
  std::thread([] {
    const int core = confine_to_one_core();
    ThreadTeam team(4);
    Meeting meeting(4);
    team.run(meeting);
    EXPECT_EQ(meeting.cores, std::vector(4, core));
  }).join();
}

TEST(ThreadTeam, FinishesOnOneCoreUnderFifoScheduling) {
  bool permitted = false;
  std::thread([&] {
    confine_to_one_core();
    const sched_param priority = {.sched_priority = 1};
    permitted = pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority) == 0;
    if (permitted) expect_correct_runs(4);
  }).join();
  if (!permitted) GTEST_SKIP() << "SCHED_FIFO needs CAP_SYS_NICE";
}

}  // namespace
}  // namespace camber::cpu
