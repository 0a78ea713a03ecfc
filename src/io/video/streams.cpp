#include "io/video/streams.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace camber {

bool read_fully(const Descriptor& source, void* destination, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = ::read(source.number(), static_cast<char*>(destination) + done, size - done);
    if (count == 0) return false;
    if (count < 0 && errno != EINTR) reject("{}", errno_text());
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

std::string read_line(const Descriptor& source) {
  constexpr size_t kLongestLine = 4096;
  std::string line;
  for (char next = 0; next != '\n' && line.size() < kLongestLine && read_fully(source, &next, 1);) line += next;
  return line;
}

}  // namespace camber
