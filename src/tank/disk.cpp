#include "tank/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/cancellation.h"
#include "base/os/file_system.h"

namespace camber::tank {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBlockBytes = 256 << 10;  // stays in the second-level cache until the sink has seen it

void sync_folder_of(const Path& path) {
  const Descriptor folder(open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) sync_to_disk(folder);
}

}  // namespace

Descriptor open_regular_file(const Path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file || (fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode))) return file;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  return {};
}

uint64_t size_of(const Descriptor& file) {
  struct stat status = {};
  return fstat(file.number(), &status) == 0 ? status.st_size : 0;
}

bool read_range(const Descriptor& file, uint64_t start, uint64_t stop, const ByteSink& sink) {
  const auto block = std::make_unique_for_overwrite<std::byte[]>(kBlockBytes);
  while (start < stop) {
    throw_if_cancelled();
    const ssize_t count = pread(file.number(), block.get(), std::min(kBlockBytes, stop - start), start);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    sink({block.get(), static_cast<size_t>(count)});
    start += count;
  }
  return true;
}

std::optional<std::string> read_small_file(const Path& path) {
  const Descriptor file = open_regular_file(path);
  std::string text;
  const auto append = [&](std::span<const std::byte> block) {
    text.append(reinterpret_cast<const char*>(block.data()), block.size());
  };
  if (!file || !read_range(file, 0, size_of(file), append)) return std::nullopt;
  return text;
}

std::vector<Path> children_of(const Path& folder) {
  std::error_code error;
  std::vector<Path> children(fs::directory_iterator(folder, error), {});
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorKind::Environment, "cannot read {}: {}", quoted_path(folder), error.message());
  }
  std::ranges::sort(children);
  return children;
}

void make_folders(const Path& folder) {
  std::error_code ignored;
  if (folder.empty() || fs::is_directory(folder, ignored)) return;
  make_folders(folder.parent_path());
  if (mkdir(folder.c_str(), 0777) != 0) {
    const int cause = errno == EEXIST ? ENOTDIR : errno;
    if (!fs::is_directory(folder, ignored)) fail_to_write(folder, cause);
  }
  sync_folder_of(folder);
}

void move_file(const Path& from, const Path& to) {
  make_folders(to.parent_path());
  if (rename(from.c_str(), to.c_str()) != 0) fail_to_write(to);
  sync_folder_of(to);
}

void remove_tree(const Path& path) {
  std::error_code error;
  const uintmax_t removed = fs::remove_all(path, error);
  if (error) fail(ErrorKind::Environment, "cannot remove {}: {}", quoted_path(path), error.message());
  if (removed > 0) sync_folder_of(path);
}

void write_private_file(const Path& path, std::string_view text) {
  make_folders(path.parent_path());
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) fail_to_write(path);
  if (!file.write(bytes_of(text)) || !sync_to_disk(file) || rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    fail_to_write(path, cause);
  }
  sync_folder_of(path);
}

void fail_to_write(const Path& path, int code) {
  fail(ErrorKind::Environment, "cannot write {}: {}", quoted_path(path), errno_text(code));
}

bool is_safe_name(std::string_view name) {
  const std::string fenced = formatted("/{}/", name);
  const auto has = [&](const char* part) { return fenced.find(part) != std::string::npos; };
  return printable(name) == name && !has("//") && !has("/./") && !has("/../");
}

FileLock::FileLock(const Path& path, Mode mode, const std::function<void()>& before_waiting) {
  make_folders(path.parent_path());
  std::error_code ignored;
  file_ =
      Descriptor(open(path.c_str(), (fs::is_directory(path, ignored) ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0666));
  if (!file_) fail_to_write(path);
  for (bool has_waited = false; flock(file_.number(), (mode == Mode::Shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) fail(ErrorKind::Environment, "cannot lock {}: {}", quoted_path(path), errno_text());
    if (!std::exchange(has_waited, true)) before_waiting();
    throw_if_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(kCancellationPollMs));
  }
}

// Closing would not release it while a child that was forked meanwhile lives.
FileLock::~FileLock() { flock(file_.number(), LOCK_UN); }

}  // namespace camber::tank
