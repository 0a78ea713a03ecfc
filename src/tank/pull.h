// Getting an entry: from the cache if it is there and intact, and otherwise through its layout.
#pragma once

#include "tank/layout.h"

namespace camber::tank {

enum class Freshness : uint8_t {
  Cached,  // a hit makes no connection
  Update,  // asks the source, and settles for the cache if that is out of reach
  Force,   // fetches everything again
};

// Whatever fails, the entry that the query had before still works. A query without a version gets the one that a pin
// names, if any does; or, short of an update, the one that it was rolled back to.
Record pull(const Cache& cache, Layout& layout, Source& source, const Query& query, Freshness freshness);

}  // namespace camber::tank
