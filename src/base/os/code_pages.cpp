#include "base/os/code_pages.h"

#ifdef __APPLE__
#include <libkern/OSCacheControl.h>
#endif
#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/file_system.h"
#include "base/os/form.h"
#include "base/os/pages.h"

namespace camber {
namespace {

bool make_executable(std::span<std::byte> code) {
  if (mprotect(code.data(), code.size(), PROT_READ | PROT_EXEC) == 0) return true;
#ifdef CAMBER_LINUX_FORM
  // systemd's MemoryDenyWriteExecute and SELinux refuse that, but let a file be mapped as code.
  const Descriptor file = anonymous_file("camber-kernels");
  return file && file.write(code) &&
         mmap(code.data(), code.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, file.number(),
              0) != MAP_FAILED;
#else
  return false;
#endif
}

// An Arm processor does not fetch instructions through its data cache.
void refresh_instruction_cache(std::span<std::byte> code) {
#ifdef __APPLE__
  sys_icache_invalidate(code.data(), code.size());
#else
  char* start = reinterpret_cast<char*>(code.data());
  __builtin___clear_cache(start, start + code.size());
#endif
}

[[noreturn]] void fail_to_protect() {
#ifdef __APPLE__
  const char* cure =
      "; a hardened program needs the entitlement com.apple.security.cs.allow-unsigned-executable-memory";
#else
  const char* cure = "";
#endif
  fail(ErrorKind::Environment, "the system does not let this process run an artifact's code: {}{}", errno_text(), cure);
}

}  // namespace

CodePages::CodePages(size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail(ErrorKind::Environment, "cannot allocate {} bytes for code: {}", size, errno_text());
  bytes_ = {static_cast<std::byte*>(start), size};
}

CodePages::~CodePages() { munmap(bytes_.data(), bytes_.size()); }

void CodePages::protect(std::span<const PageAccess> pages) const {
  const size_t page = page_size();
  ensure(pages.size() == (bytes_.size() + page - 1) / page, "every page of code is given its access");
  for (auto first = pages.begin(); first != pages.end();) {
    const PageAccess access = *first;
    const auto stop = std::find_if(first, pages.end(), [&](PageAccess next) { return next != access; });
    const std::span run(bytes_.data() + (first - pages.begin()) * page, (stop - first) * page);
    if (access == PageAccess::Execute) {
      if (!make_executable(run)) fail_to_protect();
      refresh_instruction_cache(run);
    } else if (access != PageAccess::Write) {
      if (mprotect(run.data(), run.size(), access == PageAccess::Read ? PROT_READ : PROT_NONE) != 0) fail_to_protect();
    }
    first = stop;
  }
}

}  // namespace camber
