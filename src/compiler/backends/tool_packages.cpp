#include "compiler/backends/tool_packages.h"

#include <cstdlib>
#include <sstream>

namespace camber::codegen {
namespace {

std::vector<Path>& python_folders() {
  static std::vector<Path> folders;
  return folders;
}

}  // namespace

void set_package_folders(std::vector<Path> folders) { python_folders() = std::move(folders); }

std::vector<Path> in_package_folders(const Path& inside) {
  const char* named = std::getenv("CAMBER_PACKAGE_PATH");
  std::istringstream list(named != nullptr ? named : "");
  std::vector<Path> paths;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) paths.push_back(folder / inside);
  }
  for (const Path& folder : python_folders()) paths.push_back(folder / inside);
  return paths;
}

}  // namespace camber::codegen
