// Writing an artifact.
#pragma once

#include <vector>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber {

// A section's contents, as pieces that are written end to end.
using SectionPieces = std::vector<SharedBytes>;

// The file appears whole or not at all, and its bytes depend on nothing but the arguments.
// With `chunks` it is written as exactly that many, of openpilot's size.
void write_artifact(const Path& path, const Plan& plan, const std::vector<SectionPieces>& sections,
                    std::optional<size_t> chunks = std::nullopt);

}  // namespace camber
