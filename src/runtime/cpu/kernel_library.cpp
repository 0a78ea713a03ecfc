#include "runtime/cpu/kernel_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/os/pages.h"

namespace camber::cpu {
namespace {

[[noreturn]] void fail_to_load(std::string_view cause) {
  fail(ErrorKind::Environment, "cannot load the artifact's code: {}", printable(cause));
}

bool is_loaded(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) dlclose(handle);
  return handle != nullptr;
}

Descriptor file_holding(std::span<const std::byte> elf) {
  Descriptor file(memfd_create("camber-kernels", MFD_CLOEXEC));
  if (!file || !file.write(elf)) fail_to_load(errno_text());
  // A library can outlive its descriptor, if it refuses to unload or others load code in this way. Under that path,
  // dlopen would hand back the old code.
  while (is_loaded(file.path())) {
    file = Descriptor(fcntl(file.number(), F_DUPFD_CLOEXEC, file.number() + 1));
    if (!file) fail_to_load(errno_text());
  }
  return file;
}

void fault_in_library(std::string path) {
  const auto visit = [](dl_phdr_info* library, size_t, void* wanted) {
    if (*static_cast<std::string*>(wanted) != library->dlpi_name) return 0;
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
      touch_pages({reinterpret_cast<const std::byte*>(library->dlpi_addr + segment.p_vaddr), segment.p_memsz});
    }
    return 1;
  };
  dl_iterate_phdr(visit, &path);
}

}  // namespace

KernelLibrary::KernelLibrary(std::span<const std::byte> elf)
    : file_(file_holding(elf)), handle_(dlopen(file_.path().c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
  if (!handle_) fail_to_load(dlerror());
  fault_in_library(file_.path());
}

abi::CpuKernel KernelLibrary::find(const std::string& symbol) const {
  return reinterpret_cast<abi::CpuKernel>(dlsym(handle_.get(), symbol.c_str()));
}

}  // namespace camber::cpu
