#include "tank/net/reply.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <optional>
#include <sstream>

#include "base/format.h"
#include "tank/net/curl.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

// From 520 on, they are Cloudflare's for trouble with the server behind it.
constexpr std::array kTransientStatuses = {408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::time_t> date_in(const std::string& text) {
  const std::time_t date = curl().getdate(text.c_str(), nullptr);
  return date < 0 ? std::nullopt : std::optional(date);
}

// A date is set against the server's own clock, since a device's may be years off.
std::optional<Seconds> retry_after(const Reply& reply) {
  const std::string text = reply.header("retry-after");
  if (const std::optional<int> seconds = whole_number(text)) return Seconds(*seconds);
  const std::optional<std::time_t> date = date_in(text);
  if (!date) return std::nullopt;
  return Seconds(*date - date_in(reply.header("date")).value_or(std::time(nullptr)));
}

// Until every quota that is used up has been renewed. The IETF's drafts spell one `"api";r=0;t=55`, and earlier
// `remaining=0, reset=55`, and earlier still as a header for each number.
std::optional<Seconds> rate_limit_reset(const Reply& reply) {
  std::string fields = formatted("remaining={} reset={} {}", reply.header("ratelimit-remaining"),
                                 reply.header("ratelimit-reset"), reply.header("ratelimit"));
  std::ranges::replace_if(fields, [](char letter) { return letter == ';' || letter == ','; }, ' ');
  std::istringstream words(fields);
  std::optional<Seconds> longest;
  bool is_used_up = true;
  for (std::string word; words >> word;) {
    const std::string key = word.substr(0, word.find('='));
    const std::optional<int> number = whole_number(word.substr(word.find('=') + 1));
    if (key == "r" || key == "remaining") is_used_up = number.value_or(0) == 0;
    if ((key == "t" || key == "reset") && number && is_used_up) longest = std::max(longest, {Seconds(*number)});
  }
  return longest;
}

}  // namespace

void Reply::take_line(std::string_view line) {
  const size_t colon = line.find(':');
  if (line.starts_with("HTTP/")) {
    *this = {whole_number(line.substr(line.find(' ') + 1, 3)).value_or(0)};
  } else if (colon != std::string_view::npos) {
    headers[in_lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
}

std::string Reply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Failure Reply::failure() const {
  std::optional<Seconds> wait = retry_after(*this);
  if (!wait) wait = rate_limit_reset(*this);
  // GitHub refuses with 403 when it limits the rate. S3 does for a missing file, unless the bucket may be listed.
  const bool is_transient = std::ranges::count(kTransientStatuses, status) > 0 || (status == 403 && wait);
  return {formatted("the server answered with status {}{}", status,
                    status == 403 && !is_transient ? ": either it was not found, or access to it is denied" : ""),
          is_transient, status, wait.value_or(Seconds(0))};
}

}  // namespace camber::tank
