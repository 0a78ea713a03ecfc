#include "base/os/descriptor.h"

#include <unistd.h>

#include <system_error>

#include "base/format.h"

namespace camber {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string Descriptor::path() const { return formatted("/proc/self/fd/{}", number_); }

bool Descriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
  }
  return true;
}

std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace camber
