#include "cli/command.h"

namespace camber::cli {

Properties parse_assignments(std::string_view flag, std::string_view form, const std::vector<std::string>& words) {
  Properties assigned;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
      reject("{} takes {}, not {}", flag, form, in_quotes(word));
    }
    const std::string name = word.substr(0, equals);
    if (!assigned.emplace(name, word.substr(equals + 1)).second) reject("{} names {} twice", flag, in_quotes(name));
  }
  return assigned;
}

}  // namespace camber::cli
