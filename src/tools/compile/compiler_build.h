#pragma once

namespace camber {

// A digest of the sources that decide what a model compiles to. Unlike the version, it tells any two builds apart, and
// unlike a linker's build id, it is the same in the program and in the Python package.
const char* compiler_build();

}  // namespace camber
