#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <system_error>

#include "base/cancellation.h"
#include "base/chunk_names.h"
#include "base/os/file_system.h"
#include "base/os/scratch_claim.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(ErrorKind kind, std::string_view action, const Path& path) {
  const std::string cause = errno_text();
  fail(kind, "cannot {} {}: {}", action, quoted_path(path), cause);
}

// A path that leads nowhere is the user's mistake; a full or read-only disk is not.
[[noreturn]] void fail_to_write(const Path& path) {
  const bool is_bad_path = errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG;
  fail_with_errno(is_bad_path ? ErrorKind::BadInput : ErrorKind::Environment, "write", path);
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// The regular file, existing or not, that writing `path` replaces. Empty if `path` must be written in place.
Path file_to_replace(const Path& path) {
  if (path.empty()) reject("the output path is empty");
  struct stat status = {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail_to_write(path);
  if (exists && S_ISDIR(status.st_mode)) reject("cannot write {}: it is a directory", quoted_path(path));
  if (exists && !S_ISREG(status.st_mode)) return {};

  std::error_code ignored;
  Path target = path;
  for (;; target = folder_of(target) / fs::read_symlink(target, ignored)) {
    // /dev/stdout leads here: the file is one that the shell holds open, and may be appending to.
    if (exists && is_descriptor_folder(folder_of(target))) return {};
    if (!fs::is_symlink(target, ignored)) break;
  }
  if (!fs::is_directory(folder_of(target), ignored)) {
    reject("cannot write {}: the folder {} does not exist", quoted_path(path), in_quotes(folder_of(target).string()));
  }
  return target;
}

// Makes a rename survive a power cut. Some file systems cannot, and the file is in place regardless.
void sync_folder(const Path& folder) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened) sync_to_disk(opened);
}

using FileId = std::pair<dev_t, ino_t>;

// The plain file, the manifest and the chunks, as far as they exist.
std::set<FileId> files_under_name(const Path& path) {
  const Path chunked = chunked_name(path).value_or(path);
  std::vector<Path> names = chunks_beside(chunked);
  names.insert(names.end(), {path, manifest_path(chunked)});
  std::set<FileId> files;
  for (const Path& name : names) {
    struct stat status = {};
    if (stat(name.c_str(), &status) == 0) files.emplace(status.st_dev, status.st_ino);
  }
  return files;
}

struct LiveFolders {
  std::mutex mutex;
  std::map<Path, ScratchClaim> claims;
};

LiveFolders& live_folders() {
  static auto& folders = *new LiveFolders;  // a folder may itself be static
  return folders;
}

}  // namespace

SharedBytes map_file(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file || fstat(file.number(), &status) != 0) fail_with_errno(ErrorKind::BadInput, "read", path);
  if (S_ISDIR(status.st_mode)) reject("cannot read {}: it is a directory", quoted_path(path));
  if (!S_ISREG(status.st_mode)) reject("cannot read {}: it is not a regular file", quoted_path(path));
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) fail_with_errno(ErrorKind::Environment, "map", path);
  const std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  return {mapping, {static_cast<const std::byte*>(start), size}};
}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)), replaced_(file_to_replace(path_)) {
  if (replaced_.empty()) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file_) fail_to_write(path_);
    return;
  }
  open_draft();
  struct stat earlier = {};
  if (stat(replaced_.c_str(), &earlier) == 0) fchmod(file_.number(), earlier.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

// Where the file system allows it, the draft has no name until commit(), so a killed process leaves nothing behind.
void AtomicFile::open_draft() {
  file_ = open_unnamed_file(folder_of(replaced_));
  if (file_) return;
  name_draft([&](const Path& name) {
    file_ = Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    return static_cast<bool>(file_);
  });
}

void AtomicFile::name_draft(const std::function<bool(const Path& name)>& create) {
  for (unsigned attempt = 0;; ++attempt) {
    Path name = folder_of(replaced_) / formatted(".camber-{}-{}.tmp", getpid(), attempt);
    if (create(name)) {
      temporary_ = std::move(name);
      return;
    }
    if (errno != EEXIST) fail_to_write(path_);
  }
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!file_.write(bytes)) fail_to_write(path_);
}

void AtomicFile::commit() {
  throw_if_cancelled();
  if (replaced_.empty()) return;
  if (!sync_to_disk(file_)) fail_to_write(path_);
  if (temporary_.empty()) name_draft([&](const Path& name) { return give_name(file_, name); });
  if (rename(temporary_.c_str(), replaced_.c_str()) != 0) fail_to_write(path_);
  temporary_.clear();
  sync_folder(folder_of(replaced_));
}

void check_output_path(const Path& output, std::span<const Path> inputs) {
  const Path replaced = file_to_replace(output);
  if (replaced.empty()) return;
  const std::set<FileId> doomed = files_under_name(output);
  for (const Path& input : inputs) {
    if (std::ranges::any_of(files_under_name(input), [&](const FileId& file) { return doomed.contains(file); })) {
      reject("the output {} would overwrite the input {}; choose another path", quoted_path(output),
             quoted_path(input));
    }
  }
  if (access(folder_of(replaced).c_str(), W_OK) != 0) fail_to_write(output);
}

void write_file(const Path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

TemporaryFolder::TemporaryFolder() {
  const char* configured = std::getenv("TMPDIR");
  const std::scoped_lock lock(live_folders().mutex);
  ScratchClaim claim(configured != nullptr && *configured != '\0' ? configured : "/tmp");
  path_ = claim.folder();
  live_folders().claims.emplace(path_, std::move(claim));
}

TemporaryFolder::~TemporaryFolder() {
  const std::scoped_lock lock(live_folders().mutex);
  live_folders().claims.extract(path_).mapped().release();
}

void TemporaryFolder::remove_all_now() {
  const std::scoped_lock lock(live_folders().mutex);
  for (const auto& [path, claim] : live_folders().claims) claim.release();
}

}  // namespace camber
