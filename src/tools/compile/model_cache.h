// Artifacts that are compiled on first use, and then found by the content of their models.
#pragma once

#include "base/observer.h"
#include "tools/compile/model_request.h"

namespace camber {

struct CachedRequest {
  ModelRequest model;
  std::vector<std::string> targets;  // those of `device`, if there are none
  std::string device = "auto";       // as for a load; `auto` is the host
  bool tune = false;
  std::optional<int> jobs;
};

// The artifact, compiled unless the cache has it whole. It is open, so another process may evict it at any time.
// Processes that want the same one wait for the first.
Descriptor open_cached(const CachedRequest& request, const Observer& observer);

}  // namespace camber
