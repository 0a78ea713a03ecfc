#include "artifact/chunks.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/chunk_names.h"
#include "base/os/file_system.h"
#include "base/text_decoder.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

// A process may often open only 1024 files, and a file may have more chunks than that.
constexpr size_t kMostHeldOpen = 64;

[[noreturn]] void reject_as_unreadable(const Path& path, std::string_view cause) {
  reject("cannot read {}: {}", quoted_path(path), cause);
}

bool is_missing(const Path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

bool is_plain_file(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

FilePart find_plain(const Path& path) {
  if (path.extension() == kManifestSuffix) {
    reject("{} only counts chunks; name the file that they make up, {}", quoted_path(path),
           in_quotes(Path(path).replace_extension().string()));
  }
  if (is_missing(path) && !chunks_beside(path).empty()) {
    reject("{} has chunks, but their manifest {} is missing; copy or make it again", quoted_path(path),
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
      reject("{} lacks its chunk {}; copy it again{}", quoted_path(path), quoted_path(chunk),
             is_missing(path) ? "" : formatted(", or remove {} to use the plain file", manifest));
    }
    chunks.emplace_back(chunk);
    if (count > kMostHeldOpen) chunks.back().close();
  }
  return chunks;
}

bool have_same_contents(const FilePart& plain, const std::vector<FilePart>& chunks) {
  uint64_t size = 0;
  for (const FilePart& chunk : chunks) size += chunk.size();
  if (size != plain.size()) return false;

  constexpr uint64_t kBlockSize = 256 << 10;
  std::vector<std::byte> from_plain(kBlockSize);
  std::vector<std::byte> from_chunk(kBlockSize);
  const auto plain_file = plain.open();
  uint64_t start = 0;
  for (const FilePart& chunk : chunks) {
    const auto chunk_file = chunk.open();
    for (uint64_t offset = 0; offset < chunk.size(); offset += kBlockSize) {
      const uint64_t length = std::min(kBlockSize, chunk.size() - offset);
      plain.read(*plain_file, start + offset, std::span(from_plain).first(length));
      chunk.read(*chunk_file, offset, std::span(from_chunk).first(length));
      if (std::memcmp(from_plain.data(), from_chunk.data(), length) != 0) return false;
    }
    start += chunk.size();
  }
  return true;
}

std::vector<FilePart> find_unambiguous_chunks(const Path& path) {
  std::vector<FilePart> chunks = find_chunks(path);
  if (is_plain_file(path) && !have_same_contents(FilePart(path), chunks)) {
    reject(
        "{} differs from the chunks that {} lists; remove the manifest to use the plain file, or the plain file to "
        "use the chunks",
        quoted_path(path), in_quotes(manifest_path(path).string()));
  }
  return chunks;
}

}  // namespace

FilePart::FilePart(Path path)
    : path_(std::move(path)),
      held_(std::make_shared<Descriptor>(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))) {
  struct stat status = {};
  if (!*held_ || fstat(held_->number(), &status) != 0) reject_as_unreadable(path_, errno_text());
  if (!S_ISREG(status.st_mode)) {
    reject_as_unreadable(path_, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  }
  version_ = version_of(status);
}

bool FilePart::has_changed() const {
  struct stat status = {};
  return stat(path_.c_str(), &status) != 0 || version_of(status) != version_;
}

std::shared_ptr<const Descriptor> FilePart::open() const {
  if (held_) return held_;
  if (!has_changed()) {
    const FilePart again(path_);
    if (again.version_ == version_) return again.held_;
  }
  fail(ErrorKind::Environment, "{} changed while it was being read", quoted_path(path_));
}

void FilePart::read(const Descriptor& file, uint64_t offset, std::span<std::byte> target) const {
  while (!target.empty()) {
    const ssize_t count = pread(file.number(), target.data(), target.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      const std::string cause = count < 0 ? errno_text() : "it has become shorter";
      fail(ErrorKind::Environment, "cannot read {}: {}", quoted_path(path_), cause);
    }
    offset += static_cast<uint64_t>(count);
    target = target.subspan(static_cast<size_t>(count));
  }
}

FilePart::Version FilePart::version_of(const struct stat& status) {
  const timespec changed = modification_time(status);
  return {status.st_ino, static_cast<uint64_t>(status.st_size), changed.tv_sec, changed.tv_nsec};
}

std::optional<size_t> parse_chunk_count(std::string_view manifest) {
  const std::string decoded = decoded_text(manifest).value_or("");
  const std::string_view text = trimmed(decoded);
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

// An open plain file is whole, whatever happens to its name. A writer never touches the chunks that the manifest names,
// so if that stayed the same, they belong together.
void with_parts(const Path& path, const std::function<void(const std::vector<FilePart>&)>& use) {
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<Path> chunked = chunked_name(path);
    const bool had_plain_file = is_plain_file(path);
    std::optional<FilePart> head;
    const auto was_replaced = [&] {
      return chunked_name(path) != chunked || is_plain_file(path) != had_plain_file || (head && head->has_changed());
    };
    try {
      head = chunked ? FilePart(manifest_path(*chunked)) : find_plain(path);
      use(chunked ? find_unambiguous_chunks(*chunked) : std::vector{*head});
      if (!chunked || !was_replaced()) return;
    } catch (const Error&) {
      if (!was_replaced()) throw;
    }
  }
  fail(ErrorKind::Environment, "{} keeps changing while it is being read", quoted_path(path));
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
  for (const FilePart& chunk : find_unambiguous_chunks(*chunked)) files.push_back(chunk.path());
  if (is_plain_file(*chunked)) files.push_back(*chunked);
  return files;
}

}  // namespace camber
