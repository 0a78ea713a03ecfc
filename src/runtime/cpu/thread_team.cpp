#include "runtime/cpu/thread_team.h"

#include <algorithm>
#include <memory>

#include "base/os/cores.h"
#include "base/os/threads.h"
#include "runtime/cpu/instruction_set.h"

namespace camber::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Within a step. Waking a virtual processor is slow, so this outlasts the wait for a thread that lags in a launch.
constexpr auto kSpinLimit = 2000us;

}  // namespace

// With more threads than cores, a spinning thread would only keep out the one that it waits for.
ThreadTeam::ThreadTeam(unsigned size) : seats_(size), spin_limit_(size <= usable_cores() ? kSpinLimit : 0us) {
  workers_.reserve(size - 1);
  try {
    for (unsigned thread = 1; thread < size; ++thread) {
      workers_.push_back(start_worker([this, thread] { serve(thread); }));
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

ThreadTeam::~ThreadTeam() { dismiss(); }

void ThreadTeam::run(LaunchList& launches) {
  const KernelFloatMode mode;
  launches_ = &launches;
  running_ = true;
  open_from(0, 0);
  for (;;) {
    const uint32_t seen = news_;
    work(0);
    if (!running_) return;
    wait_for_news(seen, 0);
  }
}

void ThreadTeam::serve(unsigned thread) {
  const KernelFloatMode mode;
  for (;;) {
    const uint32_t seen = news_;
    if (dismissed_) return;
    work(thread);
    wait_for_news(seen, thread);
  }
}

void ThreadTeam::open_from(size_t launch, unsigned thread) {
  for (; const std::optional<uint32_t> tasks = launches_->open(launch); ++launch) {
    if (*tasks > 1 && seats_.size() > 1) {
      launch_ = launch;
      deal(*tasks);
      return;
    }
    for (uint32_t task = 0; task < *tasks; ++task) launches_->run(launch, task, thread);
  }
  running_ = false;
  ++news_;
  wake(seats_[0]);
}

void ThreadTeam::deal(uint32_t tasks) {
  const size_t takers = std::min<size_t>(tasks, seats_.size());
  const auto bound = [&](size_t taker) { return static_cast<uint32_t>(taker * tasks / takers); };
  unfinished_.store(tasks, std::memory_order_relaxed);
  // No share is empty, so the launch cannot end, and the next be dealt, before the last of these stores.
  for (size_t taker = 0; taker < takers; ++taker) {
    seats_[taker].share.store({bound(taker), bound(taker + 1)}, std::memory_order_release);
  }
  ++news_;
  for (size_t taker = 0; taker < takers; ++taker) wake(seats_[taker]);
}

// Runs what tasks it can claim. They all belong to one launch, which cannot end until they are reported.
void ThreadTeam::work(unsigned thread) {
  uint32_t finished = 0;
  for (size_t distance = 0; distance < seats_.size(); ++distance) {
    Seat& seat = seats_[(thread + distance) % seats_.size()];
    for (; const std::optional<uint32_t> task = claim(seat, distance == 0); ++finished) {
      launches_->run(launch_, *task, thread);
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished, std::memory_order_acq_rel) == finished) {
    open_from(launch_ + 1, thread);
  }
}

// Thieves take from the far end, which leaves the owner its run of neighbours.
std::optional<uint32_t> ThreadTeam::claim(Seat& seat, bool is_owner) {
  Share share = seat.share.load(std::memory_order_relaxed);
  while (share.first < share.stop) {
    const Share rest = is_owner ? Share{share.first + 1, share.stop} : Share{share.first, share.stop - 1};
    if (seat.share.compare_exchange_weak(share, rest, std::memory_order_acquire, std::memory_order_relaxed)) {
      return is_owner ? share.first : rest.stop;
    }
  }
  return std::nullopt;
}

void ThreadTeam::wait_for_news(uint32_t seen, unsigned thread) {
  if (news_ != seen) return;
  for (const auto deadline = Clock::now() + spin_limit_; running_ && Clock::now() < deadline;) {
    for (int turn = 0; turn < 16; ++turn) {
      if (news_ != seen) return;
      relax();
    }
  }
  // Either this thread sees the news, or the thread that made it sees this one asleep.
  Seat& seat = seats_[thread];
  seat.asleep.exchange(1);  // not a store, which qemu's AArch64 lets the next load overtake
  if (news_ == seen) sleep_while(seat.asleep, 1);
  seat.asleep = 0;
}

void ThreadTeam::wake(Seat& seat) {
  if (seat.asleep == 1 && seat.asleep.exchange(0) == 1) wake_sleeper(seat.asleep);
}

void ThreadTeam::dismiss() {
  dismissed_ = true;
  ++news_;
  for (Seat& seat : seats_) wake(seat);
  for (std::thread& worker : workers_) {
    if (starter_.is_inherited()) {
      std::construct_at(&worker);  // forgets it: in a forked child, its handle may by now be another thread's
    } else {
      worker.join();
    }
  }
}

}  // namespace camber::cpu
