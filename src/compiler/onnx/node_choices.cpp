#include "compiler/onnx/node_choices.h"

#include <set>

#include "base/format.h"

namespace camber {
namespace {

constexpr std::string_view kExtract = "--extract";
constexpr std::string_view kKeepExact = "--keep-exact";

std::string key_of(std::string_view flag, size_t index) { return formatted("{} {}", flag, index + 1); }

std::vector<std::string> names_under(std::string_view flag, const Properties& settings) {
  std::vector<std::string> names;
  while (settings.contains(key_of(flag, names.size()))) names.push_back(settings.at(key_of(flag, names.size())));
  return names;
}

}  // namespace

NodeChoices NodeChoices::among(const Properties& settings) {
  return {names_under(kExtract, settings), names_under(kKeepExact, settings)};
}

void NodeChoices::add_to(Properties& settings) const {
  for (size_t index = 0; index < extracted.size(); ++index) settings[key_of(kExtract, index)] = extracted[index];
  // Sorted, so that the same nodes give the same artifact.
  for (size_t index = 0; const std::string& name : std::set(kept_exact.begin(), kept_exact.end())) {
    settings[key_of(kKeepExact, index++)] = name;
  }
}

}  // namespace camber
