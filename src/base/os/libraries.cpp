#include "base/os/libraries.h"

#include "base/format.h"

namespace camber {

#ifdef __APPLE__

std::string library_file(std::string_view name, std::string_view version) {
  return formatted("lib{}.{}.dylib", name, version);
}

const char* bare_opencl_driver() { return "/System/Library/Frameworks/OpenCL.framework/OpenCL"; }

#else

std::string library_file(std::string_view name, std::string_view version) {
  return formatted("lib{}.so.{}", name, version);
}

const char* bare_opencl_driver() { return "libOpenCL.so"; }

#endif

}  // namespace camber
