// Preloaded in place of DNS: every name is 127.0.0.1.
#include <dlfcn.h>
#include <netdb.h>

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints, struct addrinfo** found) {
  (void)name;
  __typeof__(getaddrinfo)* real = dlsym(RTLD_NEXT, "getaddrinfo");
  return real("127.0.0.1", service, hints, found);
}
