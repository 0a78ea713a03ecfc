// The sources of this folder have two forms. One uses what only Linux has. The other, portable, keeps to POSIX but for
// a few lines for macOS, and CAMBER_PORTABLE_OS chooses it on Linux too, so that it can be tested there.
#pragma once

#if defined(__linux__) && !defined(CAMBER_PORTABLE_OS)
#define CAMBER_LINUX_FORM
#endif
