// libcurl parses every URL that is fetched (origin.cpp). These only cut and join text, as its URL API cannot: a hit in
// the cache must work without libcurl, which takes 6 ms to open. Version 7.88 also refuses "https://u:p@w@host", whose
// secret must still be hidden, and respells "https://host", by which caches name a source.
#include "tank/net/url.h"

#include <cctype>

#include "base/format.h"
#include "tank/digest.h"

namespace camber::tank {
namespace {

constexpr std::string_view kHiddenQuery = "?hidden=";
constexpr size_t kFingerprintDigits = 12;

}  // namespace

bool is_web_url(std::string_view text) { return text.starts_with("http://") || text.starts_with("https://"); }

std::string in_lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  const std::string marks = formatted("-._~{}", kept);
  return joined(text, "", [&](char letter) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_kept = (byte < 128 && std::isalnum(byte) != 0) || marks.find(letter) != std::string::npos;
    return is_kept ? std::string(1, letter) : formatted("%{:02X}", byte);
  });
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string byte = text[at] == '%' ? from_hex(in_lower_case(text.substr(at + 1, 2))).value_or("") : "";
    decoded += byte.empty() ? text[at] : byte[0];
    at += 2 * byte.size();
  }
  return decoded;
}

std::string url_under(const std::string& base, std::string_view path) {
  if (path.empty()) return base;
  const size_t query = std::min(base.find('?'), base.size());
  const std::string folder = base.substr(0, query);
  return folder + (folder.ends_with('/') ? "" : "/") + percent_encoded(path, "/") + base.substr(query);
}

std::string well_formed(std::string_view url) {
  const size_t path = std::min(url.find('/', url.find("://") + 3), url.size());
  return std::string(url.substr(0, path)) + percent_encoded(url.substr(path), ":/?#[]@!$&'()*+,;=%");
}

std::string without_credentials(const std::string& url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string::npos) return url;
  const size_t start = scheme_end + 3;
  const size_t at = url.substr(0, url.find_first_of("/?#", start)).rfind('@');
  return at == std::string::npos || at < start ? url : url.substr(0, start) + url.substr(at + 1);
}

std::string concealed(const std::string& url) {
  std::string bare = without_credentials(url);
  const size_t query = bare.find('?');
  if (query == std::string::npos || bare.find("://") > query || is_concealed(bare)) return bare;
  return formatted("{}{}{}", bare.substr(0, query), kHiddenQuery, sha256_of(bare).substr(0, kFingerprintDigits));
}

bool is_concealed(std::string_view url) {
  const std::string_view query = url.substr(std::min(url.find('?'), url.size()));
  return query.starts_with(kHiddenQuery) && query.size() == kHiddenQuery.size() + kFingerprintDigits;
}

}  // namespace camber::tank
