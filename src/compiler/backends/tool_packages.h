// Tools that pip installs beside camber: clang inside `ziglang`, and NVRTC.
#pragma once

#include <vector>

#include "base/files.h"

namespace camber::codegen {

// Where Python finds packages. Call it before any compilation starts.
void set_package_folders(std::vector<Path> folders);

// `inside` in each folder of CAMBER_PACKAGE_PATH, and then of those above. It need not exist there.
std::vector<Path> in_package_folders(const Path& inside);

}  // namespace camber::codegen
