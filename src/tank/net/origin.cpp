#include "tank/net/origin.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "tank/net/curl.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

std::string part_of(const std::string& url, CURLUPart which, unsigned flags = 0) {
  const std::unique_ptr<CURLU, decltype(Curl::url_cleanup)> parsed(curl().url(), curl().url_cleanup);
  if (!parsed || curl().url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  char* text = nullptr;
  curl().url_get(parsed.get(), which, &text, flags);
  const std::unique_ptr<char, decltype(Curl::free)> owned(text, curl().free);
  return text == nullptr ? "" : text;
}

struct Block {
  std::array<uint8_t, 4> start;
  int bits;
};

// The special-purpose blocks of RFC 6890 that a local network may use, and everything from multicast up.
constexpr auto kPrivateBlocks = std::to_array<Block>({{{0}, 8},
                                                      {{10}, 8},
                                                      {{100, 64}, 10},
                                                      {{127}, 8},
                                                      {{169, 254}, 16},
                                                      {{172, 16}, 12},
                                                      {{192, 0, 0}, 24},
                                                      {{192, 168}, 16},
                                                      {{198, 18}, 15},
                                                      {{224}, 3}});

uint32_t number_at(const void* big_endian) {
  uint32_t number = 0;
  std::memcpy(&number, big_endian, sizeof number);
  return ntohl(number);
}

bool is_private_ipv4(uint32_t address) {
  return std::ranges::any_of(kPrivateBlocks, [&](const Block& block) {
    return (address ^ number_at(block.start.data())) >> (32 - block.bits) == 0;
  });
}

bool is_private_ipv6(const in6_addr& address) {
  const uint8_t* bytes = address.s6_addr;
  const bool is_nat64 = number_at(bytes) == 0x0064'ff9b && number_at(bytes + 4) == 0 && number_at(bytes + 8) == 0;
  if (is_nat64 || IN6_IS_ADDR_V4MAPPED(&address)) return is_private_ipv4(number_at(bytes + 12));
  if (number_at(bytes) >> 16 == 0x2002) return is_private_ipv4(number_at(bytes + 2));  // 6to4
  return bytes[0] >> 5 != 1;                                                           // global unicast is 2000::/3
}

}  // namespace

Origin Origin::of(const std::string& url) {
  return {in_lower_case(part_of(url, CURLUPART_SCHEME)), in_lower_case(part_of(url, CURLUPART_HOST)),
          part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

std::optional<Login> Login::in(const std::string& url) {
  if (without_credentials(url) == url) return std::nullopt;
  return Login{Origin::of(url), part_of(url, CURLUPART_USER, CURLU_URLDECODE),
               part_of(url, CURLUPART_PASSWORD, CURLU_URLDECODE)};
}

bool is_private_host(const std::string& host) {
  std::string bare = in_lower_case(host.substr(host.starts_with('[') ? 1 : 0));
  bare.resize(std::min(bare.find_first_of("%]"), bare.size()));  // an IPv6 address's zone and bracket
  if (bare.ends_with('.')) bare.pop_back();
  if (in_addr address = {}; inet_aton(bare.c_str(), &address) != 0) return is_private_ipv4(number_at(&address));
  if (in6_addr address = {}; inet_pton(AF_INET6, bare.c_str(), &address) == 1) return is_private_ipv6(address);
  return bare == "localhost" || bare.ends_with(".localhost");
}

}  // namespace camber::tank
