#include "tank/net/curl.h"

#include <dlfcn.h>

#include "base/os/libraries.h"
#include "tank/observer.h"

namespace camber::tank {
namespace {

[[noreturn]] void fail_to_open(std::string_view cause) {
  throw Unavailable(formatted("the network needs libcurl ({}); install the package libcurl4", printable(cause)));
}

template <class Function>
void find(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function == nullptr) fail_to_open(formatted("this machine's is too old to have {}", symbol));
}

Curl open_curl() {
  void* library = dlopen(library_file("curl", "4").c_str(), RTLD_NOW | RTLD_LOCAL);
  // Debian's git comes with this one.
  if (library == nullptr) library = dlopen(library_file("curl-gnutls", "4").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail_to_open(dlerror());
  Curl functions;
#define CAMBER_FIND(name) find(library, "curl_" #name, functions.name);
  CAMBER_CURL_FUNCTIONS(CAMBER_FIND)
#undef CAMBER_FIND
  const CURLcode started = functions.global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) fail_to_open(functions.easy_strerror(started));
  return functions;
}

}  // namespace

const Curl& curl() {
  static const Curl kOpened = open_curl();
  return kOpened;
}

}  // namespace camber::tank
