// libcurl, opened on first use: it brings thirty libraries with it, and only the tank has a use for them.
#pragma once

#include <curl/curl.h>

namespace camber::tank {

// The newest of these dates from libcurl 7.66.
#define CAMBER_CURL_FUNCTIONS(X) \
  X(easy_cleanup)                \
  X(easy_getinfo)                \
  X(easy_init)                   \
  X(easy_setopt)                 \
  X(easy_strerror)               \
  X(free)                        \
  X(getdate)                     \
  X(global_init)                 \
  X(multi_add_handle)            \
  X(multi_cleanup)               \
  X(multi_info_read)             \
  X(multi_init)                  \
  X(multi_perform)               \
  X(multi_poll)                  \
  X(multi_remove_handle)         \
  X(multi_setopt)                \
  X(url)                         \
  X(url_cleanup)                 \
  X(url_get)                     \
  X(url_set)

struct Curl {
#define CAMBER_DECLARE(name) decltype(&curl_##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  CAMBER_CURL_FUNCTIONS(CAMBER_DECLARE)
#undef CAMBER_DECLARE
};

// Fails, saying what to install, if the library is absent.
const Curl& curl();

}  // namespace camber::tank
