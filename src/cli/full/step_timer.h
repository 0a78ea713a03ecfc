// Times the steps of a replay, and ends it at one that is not committed.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include "base/error.h"
#include "runtime/step.h"

namespace camber::cli {

class StepTimer {
 public:
  template <class Step>
  void run(int64_t frame, const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    if (step() != StepStatus::Committed)
      fail(ErrorKind::NonFinite, "the model gave NaN or infinity at frame {}", frame);
    const double taken = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    total_ms_ += taken;
    slowest_ms_ = std::max(slowest_ms_, taken);
    ++steps_;
  }

  int64_t steps() const { return steps_; }

  std::string summary() const {
    return formatted("replayed {} step{}; warp, model and parser took {:.2f} ms on average and {:.2f} ms at most",
                     steps_, steps_ == 1 ? "" : "s", total_ms_ / static_cast<double>(steps_), slowest_ms_);
  }

 private:
  int64_t steps_ = 0;
  double total_ms_ = 0;
  double slowest_ms_ = 0;
};

}  // namespace camber::cli
