// Pulling from a tree that `camber tank push` wrote. The result is an artifact that has passed its goldens here.
#pragma once

#include "tank/layout.h"
#include "tank/tree/machine.h"

namespace camber::tank {

// With `trusted_keys`, an entry is refused unless one of them has signed it. Without any, no precompiled artifact is
// taken, since that is native code.
std::unique_ptr<Layout> tree_layout(const Cache& cache, std::unique_ptr<Machine> machine,
                                    std::vector<std::string> trusted_keys);

// By the cache's copy of the source's index.
bool was_last_seen_yanked(const Cache& cache, const Source& source, const Selector& entry);

}  // namespace camber::tank
