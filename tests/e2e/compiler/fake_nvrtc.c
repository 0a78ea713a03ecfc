/* An NVRTC of release MAJOR that can only say which it is. Like NVIDIA's, it opens its builtins by their bare name. */
#include <dlfcn.h>
#include <stddef.h>

#define TEXT_OF(number) #number
#define BUILTINS(major) "libnvrtc-builtins.so." TEXT_OF(major) ".77"

int nvrtcVersion(int* major, int* minor) {
  *major = MAJOR;
  *minor = 77;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = 0;
  return dlopen(BUILTINS(MAJOR), RTLD_NOW) == NULL;
}

int nvrtcGetSupportedArchs(void) { return 0; }
