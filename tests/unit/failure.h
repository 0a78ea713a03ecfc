// EXPECT_THAT([&] { ... }, fails_with(ErrorKind::BadInput, "part of the message"))
#pragma once

#include <gmock/gmock.h>

#include "base/error.h"

namespace camber {

inline auto fails_with(ErrorKind kind, const std::string& text) {
  using namespace testing;
  return Throws<Error>(AllOf(Property(&Error::kind, kind), Property(&Error::what, HasSubstr(text))));
}

inline auto is_rejected(const std::string& text) { return fails_with(ErrorKind::BadInput, text); }

}  // namespace camber
