/* Preloaded, this ends the process just before its DIE_AT'th change to a folder, as a kill would. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static void* next(const char* name) {
  static int changes;
  if (++changes == atoi(getenv("DIE_AT"))) _exit(137);
  return dlsym(RTLD_NEXT, name);
}

int rename(const char* from, const char* to) { return ((int (*)(const char*, const char*))next("rename"))(from, to); }

int unlink(const char* path) { return ((int (*)(const char*))next("unlink"))(path); }
