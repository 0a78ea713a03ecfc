#include "tools/compile/depfile.h"

#include <set>

namespace camber {
namespace {

std::string escaped(const std::string& name) {
  if (name.find_first_of("\n\r\t;") != std::string::npos || name.ends_with('\\')) {
    reject("--depfile cannot list {}: Make has no way to spell that name; rename it", in_quotes(name));
  }
  std::string text;
  size_t backslashes = 0;
  for (const char letter : name) {
    // Backslashes stand for themselves, unless they lead up to something that one would escape.
    if (letter == ' ' || letter == '#' || letter == ':') text.append(backslashes + 1, '\\');
    if (letter == '$') text += '$';
    text += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

}  // namespace

std::string make_rule(const Path& target, std::span<const Path> prerequisites) {
  std::string rule = escaped(target.string()) + ":";
  std::set<Path> listed;
  for (const Path& file : prerequisites) {
    const char* folder = file.string().starts_with('-') ? "./" : "";  // Make takes "-lNAME" for a library
    if (listed.insert(file).second) rule += " \\\n  " + escaped(folder + file.string());
  }
  return rule + "\n";
}

}  // namespace camber
