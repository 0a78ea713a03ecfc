#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/os/libraries.h"

namespace camber::cuda {
namespace {

constexpr int kOldestDriver = 11040;

void* open_library() {
  void* library = dlopen(library_file("cuda", "1").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::Device, "NVIDIA's driver cannot be opened ({})", printable(dlerror()));
  int version = 0;
  if (Entry<int*>(library, "cuDriverGetVersion").unchecked(&version) == kSuccess && version < kOldestDriver) {
    fail(ErrorKind::Device, "NVIDIA's driver supports CUDA {}, but camber needs {} or newer", version_text(version),
         version_text(kOldestDriver));
  }
  return library;
}

}  // namespace

void fail_call(const char* symbol, Result result) {
  if (result == kNotCalled) fail_as_forked();
  const auto ask = [&](const auto& entry, const char* otherwise) {
    const char* text = nullptr;
    return entry.unchecked(result, &text) == kSuccess && text != nullptr ? text : otherwise;
  };
  fail(ErrorKind::Device, "{} failed with {} ({}): {}", symbol, ask(driver().error_name, "an unknown error"), result,
       ask(driver().error_string, "the driver does not say why"));
}

void* find_symbol(void* library, const char* symbol, Need need) {
  void* address = dlsym(library, symbol);
  if (address == nullptr && need == Need::Required) fail(ErrorKind::Device, "NVIDIA's driver lacks {}", symbol);
  return address;
}

const Driver& driver() {
  static const Driver kOpened = {open_library()};
  return kOpened;
}

std::string version_text(int version) { return formatted("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace camber::cuda
