// Where camber keeps what it can make or fetch again.
#pragma once

#include <optional>

#include "base/files.h"

namespace camber {

// CAMBER_CACHE_DIR, or else camber's folder in the user's cache. Gives nothing for a user without a home.
std::optional<Path> cache_folder();

}  // namespace camber
