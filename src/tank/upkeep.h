// Pinning entries of the cache, rolling them back, checking them and removing them. A selector may spell a name as
// SHARK does.
#pragma once

#include "tank/cache.h"

namespace camber::tank {

// A pin covers whatever its selector matches, later versions too, and one of a version holds pulls there. Both reject
// a selector that matches nothing.
void pin(const Cache& cache, const Selector& typed);
void unpin(const Cache& cache, const Selector& typed);

// Gives each matching query the entry that it had before its last update, and returns those. It touches no source.
std::vector<Record> roll_back(const Cache& cache, const Selector& typed);

struct Freed {
  size_t entries = 0;
  uint64_t bytes = 0;
};

// Removes the matching entries, with their pins and unfinished downloads, and the files that no entry uses.
Freed remove_entries(const Cache& cache, const Selector& typed);

// Removes the files of versions before the previous one, and unfinished downloads that are not pinned. With `all`, so
// it does every entry that is not pinned.
Freed collect_garbage(const Cache& cache, bool all);

struct Finding {
  std::optional<Record> record;  // none if the record itself cannot be read
  std::vector<Path> damaged;
};

// Hashes the files of the matching entries, or of all if the selector is empty.
std::vector<Finding> verify(const Cache& cache, const Selector& typed);

}  // namespace camber::tank
