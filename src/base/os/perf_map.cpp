#include "base/os/perf_map.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/bytes.h"
#include "base/os/descriptor.h"

namespace camber {

void add_to_perf_map(std::span<const NamedCode> functions) {
  const char* setting = std::getenv("CAMBER_PERF_MAP");
  if (setting == nullptr || std::string_view(setting) != "1") return;
  const std::string lines = joined(functions, "", [](const NamedCode& function) {
    return formatted("{:x} {:x} {}\n", function.address, function.size, printable(function.name));
  });
  const std::string path = formatted("/tmp/perf-{}.map", getpid());
  const Descriptor map(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  if (!map || !map.write(bytes_of(lines))) {
    fail(ErrorKind::Environment, "cannot write {} for CAMBER_PERF_MAP: {}", path, errno_text());
  }
}

}  // namespace camber
