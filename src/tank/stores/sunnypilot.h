// Pulling from sunnypilot's catalogue. Its models are pickles, which are fetched and checked, and never loaded.
#pragma once

#include "tank/layout.h"
#include "tank/stores/catalogue.h"

namespace camber::tank {

// The source is the catalogue itself. A pull gives the bundle's folder, with its files as sunnypilot would store them,
// and an offer's manifest is the bundle's JSON.
std::unique_ptr<Layout> sunnypilot_layout(const Cache& cache, SelectorVersions versions);

}  // namespace camber::tank
