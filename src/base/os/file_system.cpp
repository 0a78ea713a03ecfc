#include "base/os/file_system.h"

#include "base/os/form.h"

#ifdef CAMBER_LINUX_FORM
#include <sys/mman.h>
#include <sys/sendfile.h>
#endif
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <vector>

#include "base/format.h"

namespace camber {

#ifdef CAMBER_LINUX_FORM

Descriptor open_unnamed_file(const std::filesystem::path& folder) {
  Descriptor file(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  return file && access(file.path().c_str(), F_OK) == 0 ? std::move(file) : Descriptor();  // naming it needs /proc
}

Descriptor anonymous_file(const char* purpose) { return Descriptor(memfd_create(purpose, MFD_CLOEXEC)); }

Descriptor reopened(const Descriptor& file) { return Descriptor(open(file.path().c_str(), O_RDONLY | O_CLOEXEC)); }

bool copy_start(const Descriptor& from, uint64_t length, const Descriptor& to) {
  for (off_t offset = 0; std::cmp_less(offset, length);) {
    const ssize_t count = sendfile(to.number(), from.number(), &offset, length - offset);
    if (count == 0) errno = EIO;
    if (count <= 0) return false;
  }
  return true;
}

#else

Descriptor open_unnamed_file(const std::filesystem::path& /*folder*/) {
  errno = ENOTSUP;
  return {};
}

Descriptor anonymous_file(const char* purpose) {
  const char* folder = std::getenv("TMPDIR");
  std::string name = formatted("{}/camber-{}-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp", purpose);
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file) unlink(name.c_str());
  return file;
}

// Opening /dev/fd/N would share the position.
Descriptor reopened(const Descriptor& file) {
  struct stat status = {};
  if (fstat(file.number(), &status) != 0) return {};
#ifdef __APPLE__
  if (std::array<char, PATH_MAX> name = {}; fcntl(file.number(), F_GETPATH, name.data()) == 0) {
    Descriptor again(open(name.data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat found = {};
    if (fstat(again.number(), &found) == 0 && found.st_dev == status.st_dev && found.st_ino == status.st_ino)
      return again;
  }
#endif
  Descriptor copy = anonymous_file("copy");
  if (!copy || !copy_start(file, status.st_size, copy) || lseek(copy.number(), 0, SEEK_SET) != 0) return {};
  return copy;
}

bool copy_start(const Descriptor& from, uint64_t length, const Descriptor& to) {
  std::vector<std::byte> block(size_t{1} << 16);
  for (off_t offset = 0; std::cmp_less(offset, length);) {
    const ssize_t count = pread(from.number(), block.data(), std::min<uint64_t>(block.size(), length - offset), offset);
    if (count == 0) errno = EIO;
    if (count <= 0 || !to.write(std::span(block).first(count))) return false;
    offset += count;
  }
  return true;
}

#endif

bool give_name(const Descriptor& unnamed, const std::filesystem::path& name) {
  return linkat(AT_FDCWD, unnamed.path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool sync_to_disk(const Descriptor& file) {
#ifdef __APPLE__
  // Its fsync stops at the drive's cache. Some file systems offer no more.
  if (fcntl(file.number(), F_FULLFSYNC) == 0) return true;
#endif
  return fsync(file.number()) == 0;
}

bool is_descriptor_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  return equivalent(folder, std::filesystem::path(Descriptor().path()).parent_path(), ignored);
}

timespec modification_time(const struct stat& status) {
#ifdef __APPLE__
  return status.st_mtimespec;
#else
  return status.st_mtim;
#endif
}

}  // namespace camber
