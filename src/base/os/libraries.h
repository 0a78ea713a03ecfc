// The names under which dlopen finds shared libraries.
#pragma once

#include <string>
#include <string_view>

namespace camber {

// "libcurl.so.4" or "libcurl.4.dylib", for ("curl", "4").
std::string library_file(std::string_view name, std::string_view version);

// Where an OpenCL driver is that comes without Khronos' loader, as Qualcomm's, Arm's and Apple's do.
const char* bare_opencl_driver();

}  // namespace camber
