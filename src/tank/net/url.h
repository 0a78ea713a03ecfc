// Building URLs, and showing them.
#pragma once

#include <string>
#include <string_view>

namespace camber::tank {

bool is_web_url(std::string_view text);

std::string in_lower_case(std::string_view text);

// Leaves letters, digits, "-._~" and the characters of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");
std::string percent_decoded(std::string_view text);

// `path` goes before the query, if `base` has one.
std::string url_under(const std::string& base, std::string_view path);

// Without a user's name and password.
std::string without_credentials(const std::string& url);

// Fit for messages and for files that others may read. A query may be a token or a signature, so it gives way to a
// fingerprint, which still tells two URLs apart: "https://example.com/tank?hidden=5f0c1e9a7b3d".
std::string concealed(const std::string& url);
bool is_concealed(std::string_view url);

// Encodes what no URL may hold, such as spaces, as a browser would.
std::string well_formed(std::string_view url);

}  // namespace camber::tank
