// Getting an entry: from the cache if it is there and intact, and otherwise through its layout.
#pragma once

#include "tank/layout.h"

namespace camber::tank {

enum class Freshness : uint8_t {
  Cached,  // a hit makes no connection
  Update,  // asks the source, and settles for the cache if that is out of reach
  Force,   // fetches everything again
};

// Whatever fails, the entry that the query had before still works.
Record pull(const Cache& cache, Layout& layout, Source& source, const Query& query, Freshness freshness);

// The one source that the cache has `wanted` from.
std::string cached_source_of(const Cache& cache, const std::string& layout, const Selector& wanted);

}  // namespace camber::tank
