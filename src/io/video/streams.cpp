#include "io/video/streams.h"

#include <sys/stat.h>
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

int64_t size_without_padding(const Descriptor& file) {
  struct stat status = {};
  if (fstat(file.number(), &status) != 0) reject("{}", errno_text());
  std::string block(size_t{1} << 16, '\0');
  for (int64_t end = status.st_size; end > 0;) {
    const int64_t start = std::max<int64_t>(end - std::ssize(block), 0);
    const ssize_t count = pread(file.number(), block.data(), end - start, start);
    if (count < 0) reject("{}", errno_text());
    const size_t last = std::string_view(block.data(), count).find_last_not_of('\0');
    if (last != std::string_view::npos) return start + static_cast<int64_t>(last) + 1;
    end = start;
  }
  return 0;
}

std::string read_line(const Descriptor& source) {
  constexpr size_t kLongestLine = 4096;
  std::string line;
  for (char next = 0; next != '\n' && line.size() < kLongestLine && read_fully(source, &next, 1);) line += next;
  return line;
}

}  // namespace camber
