// How long work tells its caller what is going on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace camber {

// Both are called from one thread at a time.
struct Observer {
  // What the user should know but need not act on.
  std::function<void(const std::string& text)> note = [](const std::string&) {};

  // A `total` of zero is unknown. It may throw, to end the work.
  std::function<void(std::string_view stage, int64_t done, int64_t total)> progress = [](std::string_view, int64_t,
                                                                                         int64_t) {};
};

}  // namespace camber
