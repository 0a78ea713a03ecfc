#include "tank/folder.h"

namespace camber::tank {
namespace {

[[noreturn]] void fail_to_read(const Path& path, std::string_view cause) {
  throw Unavailable(formatted("cannot read {}: {}", quoted_path(path), cause));
}

std::string generation_of(const Path& path) {
  std::error_code ignored;
  return formatted("{}-{}", file_size(path, ignored), last_write_time(path, ignored).time_since_epoch().count());
}

}  // namespace

Folder::Folder(Path root) : root_(std::move(root)) {
  std::error_code error;
  if (exists(root_, error) || error) return;
  throw Unavailable(formatted("the source {} does not exist", quoted_path(root_)), ErrorKind::BadInput);
}

std::optional<std::string> Folder::read(const std::string& path) const {
  const Descriptor file = open_regular_file(path_of(path));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file && errno == EISDIR && path.empty()) reject("{} is a folder; name the catalogue in it", quoted_path(root_));
  if (file && size_of(file) > kLargestDocument) fail_to_read(path_of(path), "it is too large for a listing");
  std::optional<std::string> text = read_small_file(path_of(path));
  if (!text) fail_to_read(path_of(path), errno_text());
  return text;
}

Listing Folder::list(const std::string& prefix, Depth depth) const {
  const size_t name_start = prefix.rfind('/') + 1;
  Listing listing;
  const std::function<void(const std::string&)> visit = [&](const std::string& folder) {
    for (const Path& child : children_of(path_of(folder))) {
      const std::string path = folder + child.filename().string();
      std::error_code ignored;
      if (!path.starts_with(prefix) || !is_safe_name(path)) continue;
      if (is_regular_file(child, ignored)) {
        listing.files.push_back({path, path.substr(name_start), file_size(child), "", "", generation_of(child)});
      } else if (is_directory(child, ignored) && depth == Depth::Children) {
        listing.folders.push_back(path + "/");
      } else if (is_directory(child, ignored) && !is_symlink(child, ignored)) {  // a link could lead in a circle
        visit(path + "/");
      }
    }
  };
  visit(prefix.substr(0, name_start));
  return listing;
}

void Folder::copy(const RemoteFile& file, PartialFile& into, const ByteProgress& progress) const {
  const Path path = path_of(file.path);
  const std::string generation = generation_of(path);
  const Descriptor original = open_regular_file(path);
  if (!original) fail_to_read(path, errno_text());
  const uint64_t size = size_of(original);
  if (size != file.size.value_or(size)) {
    fail_to_read(path, formatted("it has {} bytes where {} were expected", size, *file.size));
  }
  const std::string identity = formatted("{} {}", size, file.sha256.empty() ? generation : "by hash");
  if (into.identity() != identity) into.restart(identity);
  into.require_room(size);
  for (ByteRange gap = into.gap_from(0); gap.start < size; gap = into.gap_from(0)) {
    const auto write = [&](std::span<const std::byte> block) {
      into.write(gap.start, block);
      gap.start += block.size();
      progress(into.held(), size);
    };
    if (!read_range(original, gap.start, std::min(gap.stop, size), write)) fail_to_read(path, "it ended early");
  }
  if (generation_of(path) != generation) fail_to_read(path, "it changed while it was being read");
}

}  // namespace camber::tank
