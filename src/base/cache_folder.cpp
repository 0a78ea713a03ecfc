#include "base/cache_folder.h"

#include <cstdlib>

namespace camber {

std::optional<Path> cache_folder() {
  const auto from = [](const char* variable) { return Path(std::getenv(variable) ? std::getenv(variable) : ""); };
  if (Path chosen = from("CAMBER_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const Path base = from("XDG_CACHE_HOME"); base.is_absolute()) return base / "camber";
  if (const Path home = from("HOME"); !home.empty()) return home / ".cache" / "camber";
  return std::nullopt;
}

}  // namespace camber
