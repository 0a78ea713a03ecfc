#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace camber::codegen {

struct SourceFile {
  std::string name;  // relative to the folder that generated code includes from
  std::string text;
};

// The kernel templates and the ABI, as they were when camber was built.
const std::vector<SourceFile>& embedded_headers();

// The one header that defines symbols, and so belongs in one unit only.
inline constexpr std::string_view kMemoryFunctionsHeader = "compiler/backends/cpu/kernels/memory.h";

void write_sources(const Path& folder, std::span<const SourceFile> files);

}  // namespace camber::codegen
