#include "base/os/scratch_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "camber-";
constexpr std::string_view kLockSuffix = ".scratch-lock";

bool is_own_and_linked(const Descriptor& file) {
  struct stat status = {};
  return fstat(file.number(), &status) == 0 && status.st_uid == geteuid() && status.st_nlink > 0;
}

void remove_claimed(const fs::path& folder) {
  // Nobody can add files under a name that they do not know.
  const fs::path doomed = folder.string() + "-removed";
  std::error_code failure;
  fs::rename(folder, doomed, failure);
  fs::remove_all(doomed, failure);
  if (!failure) fs::remove(folder.string().append(kLockSuffix), failure);
}

void remove_abandoned(const fs::path& root) {
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(root, unreadable)) {
    const std::string name = file.filename();
    if (!name.starts_with(kPrefix) || !name.ends_with(kLockSuffix)) continue;
    const Descriptor lock(open(file.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (lock && flock(lock.number(), LOCK_EX | LOCK_NB) == 0 && is_own_and_linked(lock)) {
      remove_claimed(fs::path(file).replace_extension());
    }
  }
}

[[noreturn]] void fail_in(const fs::path& root) {
  const std::string cause = errno_text();
  fail(ErrorKind::Environment, "cannot make a folder in {}: {}", quoted_path(root), cause);
}

}  // namespace

ScratchClaim::ScratchClaim(const fs::path& root) {
  remove_abandoned(root);
  // Until it is locked, another process may take the file for an abandoned one.
  do {
    std::string name = fs::absolute(root / formatted("{}XXXXXX{}", kPrefix, kLockSuffix));
    lock_ = Descriptor(mkostemps(name.data(), kLockSuffix.size(), O_CLOEXEC));
    if (!lock_) fail_in(root);
    while (flock(lock_.number(), LOCK_EX) != 0 && errno == EINTR) {
    }
    folder_ = fs::path(name).replace_extension();
  } while (access(folder_.string().append(kLockSuffix).c_str(), F_OK) != 0);
  if (mkdir(folder_.c_str(), 0700) == 0) return;
  const int cause = errno;
  unlink(folder_.string().append(kLockSuffix).c_str());
  errno = cause;
  fail_in(root);
}

void ScratchClaim::release() const { remove_claimed(folder_); }

}  // namespace camber
