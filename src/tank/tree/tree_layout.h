// Pulling from a tree that `camber tank push` wrote. The result is an artifact that has passed its goldens here.
#pragma once

#include "tank/layout.h"
#include "tank/tree/machine.h"

namespace camber::tank {

// Precompiled artifacts are native code, so they are taken only on the word of one of `trusted_keys`.
std::unique_ptr<Layout> tree_layout(const Cache& cache, std::unique_ptr<Machine> machine,
                                    std::vector<std::string> trusted_keys);

}  // namespace camber::tank
