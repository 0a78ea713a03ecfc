// The values of --layout.
#pragma once

#include "cli/full/tank/flags.h"
#include "tank/layout.h"

namespace camber::cli {

std::unique_ptr<tank::Layout> open_layout(const StoreFlags& flags, const tank::Cache& cache);

}  // namespace camber::cli
