#include "base/chunk_names.h"

#include <algorithm>

namespace camber {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;  // as in Linux

// Takes `word` and the number after it off the front of `text`.
bool take_numbered(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(digits);
  return digits >= 2;
}

}  // namespace

std::string chunk_suffix(size_t index, size_t count) { return formatted(".chunk{:02}of{:02}", index + 1, count); }

Path chunk_path(const Path& path, size_t index, size_t count) { return path.string() + chunk_suffix(index, count); }

Path manifest_path(const Path& path) { return path.string().append(kManifestSuffix); }

std::optional<Path> chunked_name(const Path& path) {
  std::error_code ignored;
  Path name = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    if (fs::is_regular_file(manifest_path(name), ignored)) return name;
    if (!fs::is_symlink(name, ignored)) break;
    name = name.parent_path() / fs::read_symlink(name, ignored);
  }
  return std::nullopt;
}

std::vector<Path> chunks_beside(const Path& path) {
  const std::string stem = path.filename().string() + ".chunk";
  std::vector<Path> chunks;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator("." / path.parent_path(), unreadable)) {
    const std::string name = entry.path().filename();
    std::string_view rest = name;
    if (take_numbered(rest, stem) && take_numbered(rest, "of") && rest.empty()) {
      chunks.push_back(path.parent_path() / name);
    }
  }
  return chunks;
}

}  // namespace camber
