// Reading JSON that came from elsewhere. The header is heavy, so only sources include it.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace camber::tank {

using Json = nlohmann::json;

// Takes UTF-8, or UTF-16 with a byte-order mark. Anything but an object is Unavailable, since a captive portal or a
// cut connection is the likely cause. `origin` is for that message.
Json parse_document(std::string_view text, std::string_view origin);

// Keys sorted, no spaces, UTF-8: the same bytes however the document was saved.
inline std::string canonical(const Json& json) { return json.dump(); }

// Rejects a member that is missing or has another type, in words that follow "is not valid:".
template <class Value>
Value member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) reject("it lacks \"{}\"", key);
  try {
    if (!std::is_same_v<Value, uint64_t> || found->is_number_unsigned()) return found->get<Value>();
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): rejected below
  }
  reject("its \"{}\" has the wrong type", key);
}

template <class Value>
Value member_or(const Json& object, const char* key, const Value& otherwise = {}) {
  return object.contains(key) ? member<Value>(object, key) : otherwise;
}

}  // namespace camber::tank
