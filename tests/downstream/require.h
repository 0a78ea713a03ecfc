// Checks for a main(), which return 1 from it.
#pragma once

#include <camber/camber.hpp>
#include <cstdio>
#include <cstring>

template <class Action>
bool is_refused(const Action& action, const char* cause) {
  try {
    action();
    return false;
  } catch (const camber::Error& error) {
    return error.status() == CAMBER_BAD_INPUT && std::strstr(error.what(), cause) != nullptr;
  }
}

#define REQUIRE(condition)                                                      \
  if (!(condition)) {                                                           \
    std::fprintf(stderr, "line %d fails: %s\n", __LINE__, camber_last_error()); \
    return 1;                                                                   \
  }

#define REFUSED(call, cause) REQUIRE(is_refused([&] { call; }, cause))
