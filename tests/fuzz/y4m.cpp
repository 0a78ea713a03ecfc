#include "video/y4m.h"

#include <fcntl.h>

#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  const Descriptor file(open(as_file(bytes).c_str(), O_RDONLY | O_CLOEXEC));
  std::optional<Y4mReader> reader = Y4mReader::open(file);
  while (reader && reader->next()) {
  }
}
