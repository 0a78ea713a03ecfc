#include "base/os/descriptor.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/format.h"
#include "base/os/form.h"

namespace camber {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string Descriptor::path() const {
#ifdef CAMBER_LINUX_FORM
  return formatted("/proc/self/fd/{}", number_);
#else
  return formatted("/dev/fd/{}", number_);
#endif
}

bool Descriptor::write(std::span<const std::byte> bytes) const {
  constexpr size_t kLargestWrite = size_t{1} << 30;  // macOS refuses 2 GiB
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), std::min(bytes.size(), kLargestWrite));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
  }
  return true;
}

std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace camber
