// Reading the fields of other projects' catalogues.
#pragma once

#include "tank/json.h"
#include "tank/net/url.h"
#include "tank/record.h"

namespace camber::tank {

// Catalogues write some numbers as strings and some not.
inline Properties scalars_of(const Json& object) {
  Properties scalars;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    if (value.is_primitive() && !value.is_null()) {
      scalars[item.key()] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return scalars;
}

inline std::string hash_in(const Json& object) {
  std::string hash = in_lower_case(member<std::string>(object, "sha256"));
  if (!is_sha256(hash)) reject("{} is not a SHA-256 hash", in_quotes(hash));
  return hash;
}

}  // namespace camber::tank
