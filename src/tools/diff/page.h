// A report as one HTML page that loads nothing and runs no script.
#pragma once

#include <string>

#include "tools/diff/report.h"

namespace camber::diff {

// A frame of the video, with A's path and B's on it.
struct Still {
  int64_t frame = 0;
  std::string difference;  // "1.2 m sideways, at 80 m ahead"
  std::string png;
};

// The stills are absent if there was no video, and none if the paths never differ.
std::string page_of(const Report& report, const std::optional<std::vector<Still>>& stills);

}  // namespace camber::diff
