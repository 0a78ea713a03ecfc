#pragma once

namespace camber {

// This release, as "major.minor.patch".
const char* version();

}  // namespace camber
