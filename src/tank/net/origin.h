// Which server a URL names, and where a server may send a request on to.
#pragma once

#include <optional>
#include <string>

namespace camber::tank {

struct Origin {
  std::string scheme;
  std::string host;
  std::string port;

  // By libcurl's own parser, so that the host that is judged is the one that it would contact. Empty for a bad URL.
  static Origin of(const std::string& url);
  auto operator<=>(const Origin&) const = default;
};

// The user and password in a URL, and the only server that gets them.
struct Login {
  Origin origin;
  std::string user;
  std::string password;

  static std::optional<Login> in(const std::string& url);
};

// Whether a host is plainly off the public internet: "localhost", or a loopback, private, link-local or reserved
// address in any spelling. It looks no name up.
bool is_private_host(const std::string& host);

// The servers that have led to a request, by redirects and links.
struct Trail {
  bool is_encrypted = false;  // so it stays encrypted
  bool is_public = false;     // so it stays out of private networks
};

}  // namespace camber::tank
