// Checking a store's own hashes, which are not those that the cache knows files by.
#pragma once

#include "tank/cache.h"

namespace camber::tank {

// Of the members end to end, in lower-case hex. It reports its progress as the stage "check".
std::string hash_of_members(const Cache& cache, std::span<const Member> members, const char* algorithm);

}  // namespace camber::tank
