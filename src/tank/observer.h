// How the tank tells its caller what is going on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace camber::tank {

// Both are called on the caller's own thread.
struct Observer {
  std::function<void(const std::string& text)> note = [](const std::string&) {};

  // The stages are "download", in bytes, "compile" and "check". A `total` of zero is unknown. A download reports
  // several times a second, even while it stalls. To cancel, throw: what has arrived is kept.
  std::function<void(std::string_view stage, int64_t done, int64_t total)> progress = [](std::string_view, int64_t,
                                                                                         int64_t) {};
};

// The source did not give what was asked of it, so a cached copy may stand in.
class Unavailable : public Error {
 public:
  explicit Unavailable(const std::string& message, ErrorKind kind = ErrorKind::Environment) : Error(kind, message) {}
};

}  // namespace camber::tank
