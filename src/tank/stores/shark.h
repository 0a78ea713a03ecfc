// Pulling from AMD SHARK's tank. Its models are MLIR, which is fetched and checked, and never run.
#pragma once

#include "tank/layout.h"

namespace camber::tank {

// What the layout needs of NumPy's formats. Its caller supplies it. Both reject a damaged file.
struct NumPyReader {
  std::string (*text_in_npy)(const SharedBytes& file);
  void (*check_npz)(const SharedBytes& file);
};

// A listing covers `listed_version`, or "nightly" if that is empty. A record's details have the "function_name".
std::unique_ptr<Layout> shark_layout(const Cache& cache, NumPyReader numpy, std::string listed_version);

}  // namespace camber::tank
