// Refusing a second thread instead of racing with it.
#pragma once

#include <atomic>

#include "base/error.h"

namespace camber {

// Holds a session for one call, and refuses to wait for it.
class ExclusiveUse {
 public:
  explicit ExclusiveUse(std::atomic_flag& busy) : busy_(busy) {
    if (busy_.test_and_set(std::memory_order_acquire)) {
      reject("the session is in use by another thread; give each thread its own");
    }
  }
  ExclusiveUse(const ExclusiveUse&) = delete;
  ExclusiveUse& operator=(const ExclusiveUse&) = delete;
  ~ExclusiveUse() { busy_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& busy_;
};

}  // namespace camber
