#include "base/os/page_cache.h"

#include <fcntl.h>

#include "base/os/form.h"

namespace camber {

#ifdef CAMBER_LINUX_FORM

void read_sparingly(const Descriptor& file) { posix_fadvise(file.number(), 0, 0, POSIX_FADV_RANDOM); }

void start_writing_back(const Descriptor& file, uint64_t offset, uint64_t length) {
  sync_file_range(file.number(), static_cast<off_t>(offset), static_cast<off_t>(length), SYNC_FILE_RANGE_WRITE);
}

void drop_from_page_cache(const Descriptor& file, uint64_t offset, uint64_t length) {
  posix_fadvise(file.number(), static_cast<off_t>(offset), static_cast<off_t>(length), POSIX_FADV_DONTNEED);
}

#else

void read_sparingly([[maybe_unused]] const Descriptor& file) {
#ifdef __APPLE__
  fcntl(file.number(), F_NOCACHE, 1);
#endif
}

void start_writing_back(const Descriptor& /*file*/, uint64_t /*offset*/, uint64_t /*length*/) {}

void drop_from_page_cache(const Descriptor& /*file*/, uint64_t /*offset*/, uint64_t /*length*/) {}

#endif

}  // namespace camber
