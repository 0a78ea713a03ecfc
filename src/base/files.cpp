#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace camber {
namespace {

[[noreturn]] void fail_with_errno(ErrorKind kind, std::string_view action, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail(kind, "cannot {} {}: {}", action, in_quotes(path.string()), cause);
}

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

}  // namespace

SharedBytes map_file(const Path& path) {
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status = {};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_with_errno(ErrorKind::BadInput, "read", path);
  if (!S_ISREG(status.st_mode)) reject("cannot read {}: it is not a regular file", in_quotes(path.string()));
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED) fail_with_errno(ErrorKind::Environment, "map", path);
  const std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  return {mapping, {static_cast<const std::byte*>(start), size}};
}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)) {
  static std::atomic<unsigned> files_started = 0;
  temporary_ = path_.parent_path() / formatted(".camber-{}-{}.tmp", getpid(), files_started++);
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno(ErrorKind::Environment, "write", path_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno(ErrorKind::Environment, "write", path_);
    if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_with_errno(ErrorKind::Environment, "write", path_);
  }
  temporary_.clear();
}

void write_file(const Path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

TemporaryFolder::TemporaryFolder() {
  const char* configured = std::getenv("TMPDIR");
  const Path root = configured != nullptr && *configured != '\0' ? configured : "/tmp";
  std::string pattern = (root / "camber-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail_with_errno(ErrorKind::Environment, "make a folder in", root);
  path_ = std::filesystem::absolute(pattern);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace camber
