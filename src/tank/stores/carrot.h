// Pulling from the carrot fork's catalogue: a signed JSON file of openpilot's driving models, as ONNX files.
#pragma once

#include "tank/onnx/onnx_layout.h"

namespace camber::tank {

// The source is the catalogue itself. With `trusted_keys`, an entry is refused unless one of them signed the catalogue
// that it came from, which its record therefore keeps.
std::unique_ptr<Layout> carrot_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                      std::vector<std::string> trusted_keys);

}  // namespace camber::tank
