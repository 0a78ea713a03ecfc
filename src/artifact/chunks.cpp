#include "artifact/chunks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "base/chunk_names.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject_as_unreadable(const Path& path, std::string_view cause) {
  reject("cannot read {}: {}", in_quotes(path.string()), cause);
}

bool is_missing(const Path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

FilePart find_plain(const Path& path) {
  if (path.extension() == kManifestSuffix) {
    reject("{} only counts chunks; name the file that they make up, {}", in_quotes(path.string()),
           in_quotes(Path(path).replace_extension().string()));
  }
  if (is_missing(path) && !chunks_beside(path).empty()) {
    reject("{} has chunks, but their manifest {} is missing; copy or make it again", in_quotes(path.string()),
           in_quotes(manifest_path(path).string()));
  }
  return FilePart(path);
}

std::vector<FilePart> find_chunks(const Path& path) {
  const size_t count = chunk_count(path);
  std::vector<FilePart> chunks;
  for (size_t index = 0; index < count; ++index) {
    const Path chunk = chunk_path(path, index, count);
    if (is_missing(chunk)) {
      const std::string manifest = in_quotes(manifest_path(path).string());
      reject("{} lacks its chunk {}; copy it again{}", in_quotes(path.string()), in_quotes(chunk.string()),
             is_missing(path) ? "" : formatted(", or remove {}, which hides the plain file", manifest));
    }
    chunks.emplace_back(chunk);
  }
  return chunks;
}

}  // namespace

FilePart::FilePart(Path path) : path_(std::move(path)) {
  const std::optional<Version> version = version_of(path_);
  if (!version) reject_as_unreadable(path_, errno_text());
  version_ = *version;
  std::error_code ignored;
  if (fs::is_regular_file(path_, ignored)) return;
  reject_as_unreadable(path_, fs::is_directory(path_, ignored) ? "it is a directory" : "it is not a regular file");
}

Descriptor FilePart::open() const {
  Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const int cause = errno;
  if (has_changed()) fail(ErrorKind::Environment, "{} changed while it was being read", in_quotes(path_.string()));
  if (!file) reject_as_unreadable(path_, errno_text(cause));
  return file;
}

std::optional<FilePart::Version> FilePart::version_of(const Path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Version{status.st_ino, static_cast<uint64_t>(status.st_size), status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::optional<size_t> parse_chunk_count(std::string_view manifest) {
  const std::string_view text = trimmed(manifest);
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc() && end == text.data() + text.size() && count > 0 ? std::optional(count) : std::nullopt;
}

size_t chunk_count(const Path& path) {
  const SharedBytes manifest = map_file(manifest_path(path));
  if (const std::optional<size_t> count = parse_chunk_count(manifest.text())) return *count;
  reject("{} is damaged: it should hold the number of chunks, not {}", in_quotes(manifest_path(path).string()),
         in_quotes(manifest.text().substr(0, 40)));
}

// A writer never touches the chunks that the manifest names. So if that stayed the same, they belong together.
void with_parts(const Path& path, const std::function<void(const std::vector<FilePart>&)>& use) {
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<Path> chunked = chunked_name(path);
    std::optional<FilePart> head;
    const auto was_replaced = [&] { return chunked_name(path) != chunked || (head && head->has_changed()); };
    try {
      head = chunked ? FilePart(manifest_path(*chunked)) : find_plain(path);
      use(chunked ? find_chunks(*chunked) : std::vector{*head});
      if (!was_replaced()) return;
    } catch (const Error&) {
      if (!was_replaced()) throw;
    }
  }
  fail(ErrorKind::Environment, "{} keeps changing while it is being read", in_quotes(path.string()));
}

std::vector<SharedBytes> map_parts(const Path& path) {
  std::vector<SharedBytes> mapped;
  with_parts(path, [&](const std::vector<FilePart>& parts) {
    mapped.clear();
    for (const FilePart& part : parts) mapped.push_back(map_file(part.path()));
  });
  return mapped;
}

std::vector<Path> files_holding(const Path& path) {
  const std::optional<Path> chunked = chunked_name(path);
  if (!chunked) return {find_plain(path).path()};
  std::vector files = {manifest_path(*chunked)};
  for (const FilePart& chunk : find_chunks(*chunked)) files.push_back(chunk.path());
  return files;
}

}  // namespace camber
