#include "io/video/y4m.h"

#include <fcntl.h>

#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  const Descriptor file(open(as_file(bytes).c_str(), O_RDONLY | O_CLOEXEC));
  std::optional<Y4mReader> reader = Y4mReader::open(file);
  if (!reader) return;
  const size_t size = reader->layout().buffer_bytes();
  for (const auto frame = std::make_unique_for_overwrite<uint8_t[]>(size); reader->read({frame.get(), size});) {
  }
}
