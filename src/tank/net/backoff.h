// When to try again, and when to give up.
#pragma once

#include <random>

#include "tank/net/http.h"
#include "tank/observer.h"

namespace camber::tank {

class Backoff {
 public:
  // `subject` names what is being fetched, for messages.
  Backoff(std::string subject, int retries, const Observer& observer);

  // Gives up, or sets a wait that doubles with each failure in a row.
  void after(const Failure& failure);
  void forgive() { failures_ = 0; }

  int failures() const { return failures_; }
  bool is_waiting() const { return Clock::now() < resume_at_; }

  [[noreturn]] void give_up(std::string_view cause) const;

 private:
  std::string subject_;
  int retries_;
  const Observer& observer_;
  int failures_ = 0;
  Clock::time_point resume_at_;
  std::minstd_rand jitter_;
};

}  // namespace camber::tank
