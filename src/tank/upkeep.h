// Pinning entries of the cache, and removing them.
#pragma once

#include "tank/cache.h"

namespace camber::tank {

// A pin covers whatever its selector matches, later versions too. Both reject a selector that matches nothing.
void pin(const Cache& cache, const Selector& selector);
void unpin(const Cache& cache, const Selector& selector);

struct Freed {
  size_t entries = 0;
  uint64_t bytes = 0;
};

// Removes the matching entries, with their pins and unfinished downloads, and the files that no entry uses.
Freed remove_entries(const Cache& cache, const Selector& selector);

// Removes all that is not pinned; with `keep_entries`, only unfinished downloads and files that no entry uses.
Freed collect_garbage(const Cache& cache, bool keep_entries);

}  // namespace camber::tank
