#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    camber::fuzz::parse({reinterpret_cast<const char*>(data), size});
  } catch (const camber::Error& error) {
    if (error.kind() != camber::ErrorKind::BadInput) throw;
  }
  return 0;
}
