# Cross-compiles for 64-bit Arm with Debian's or Ubuntu's g++-aarch64-linux-gnu, and runs what it builds under qemu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi) # notes about compilers older than any that builds camber

# The cross compiler's glibc comes without iconv's modules.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu
    -E GCONV_PATH=${CMAKE_CURRENT_LIST_DIR}/../build-aarch64/glibc/usr/lib/aarch64-linux-gnu/gconv)

# Libraries come from what `tools/setup.sh aarch64` unpacks. The host's header-only ones serve as they are.
cmake_path(SET CMAKE_FIND_ROOT_PATH NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build-aarch64/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
