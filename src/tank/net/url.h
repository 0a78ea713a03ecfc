// Building URLs, and showing them.
#pragma once

#include <string>
#include <string_view>

namespace camber::tank {

bool is_web_url(std::string_view text);

std::string in_lower_case(std::string_view text);

// Leaves letters, digits, "-._~" and the characters of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// `path` goes before the query, if `base` has one.
std::string url_under(const std::string& base, std::string_view path);

// Without a user's name and password, which belong neither in messages nor in the cache.
std::string without_credentials(const std::string& url);

// Encodes what no URL may hold, such as spaces, as a browser would.
std::string well_formed(std::string_view url);

}  // namespace camber::tank
