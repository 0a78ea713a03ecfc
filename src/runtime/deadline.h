// Limits on how long a load or a step may take.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

namespace camber {

class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  Deadline() = default;  // never passes, and never reads the clock
  explicit Deadline(std::optional<double> seconds_from_now);

  bool has_passed() const { return time_ && Clock::now() > *time_; }
  std::optional<Clock::time_point> time() const { return time_; }
  double allowed_seconds() const { return allowed_seconds_; }

 private:
  double allowed_seconds_ = 0;
  std::optional<Clock::time_point> time_;
};

[[noreturn]] void fail_as_late(const Deadline& step_deadline);

// Anything but a positive number is bad input.
void check_timeout(std::optional<double> seconds, std::string_view name);

// Runs `work` on a thread of its own, and says whether it ended in time. What it throws in time is thrown here. Late
// work cannot be stopped, so it is left to end alone and must own all that it uses.
bool finishes_by(const Deadline& deadline, std::function<void()> work);

}  // namespace camber
