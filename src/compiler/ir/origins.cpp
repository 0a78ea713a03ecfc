#include "compiler/ir/origins.h"

#include <algorithm>

#include "base/error.h"

namespace camber::ir {

std::string joined_origins(std::string earlier, std::string_view later) {
  constexpr std::string_view kSeparator = ", ";
  const auto enclosed = [&](std::string_view text) { return formatted("{0}{1}{0}", kSeparator, text); };
  while (!later.empty()) {
    const std::string_view name = later.substr(0, later.find(kSeparator));
    later.remove_prefix(std::min(later.size(), name.size() + kSeparator.size()));
    if (enclosed(earlier).find(enclosed(name)) != std::string::npos) continue;
    earlier.append(earlier.empty() ? "" : kSeparator).append(name);
  }
  return earlier;
}

}  // namespace camber::ir
