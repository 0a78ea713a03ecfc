#include "compiler/emit/source_file.h"

#include <fstream>

namespace camber::codegen {

const std::vector<SourceFile>& embedded_headers() {
  static const std::vector<SourceFile> kHeaders = {
#include "embedded_headers.inc"
  };
  return kHeaders;
}

void write_sources(const Path& folder, std::span<const SourceFile> files) {
  for (const SourceFile& file : files) {
    const Path path = folder / file.name;
    std::error_code ignored;  // the write then fails, and names the path
    std::filesystem::create_directories(path.parent_path(), ignored);
    std::ofstream stream(path, std::ios::binary);
    if (!(stream << file.text << std::flush)) fail(ErrorKind::Environment, "cannot write {}", quoted_path(path));
  }
}

}  // namespace camber::codegen
