// What the fuzz targets share. A parser may refuse its input as bad; anything else that goes wrong is a finding.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

#include "base/files.h"

namespace camber::fuzz {

// Each target defines this.
void parse(std::string_view bytes);

// For the parsers that take only files. Each call replaces the last one's.
inline Path as_file(std::string_view bytes) {
  static const TemporaryFolder folder;
  Path path = folder.path() / "input";
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace camber::fuzz
