// The rule for addresses. It is judged as text, and nothing here looks a name up or connects.
#include "tank/net/origin.h"

#include <gtest/gtest.h>

namespace camber::tank {
namespace {

TEST(Origin, PrivateHosts) {
  for (const char* host :
       {"localhost",   "LOCALHOST.",      "a.localhost", "127.0.0.1",       "127.255.0.9", "127.1",
        "0x7f000001",  "2130706433",      "0177.0.0.1",  "0.0.0.0",         "10.0.0.1",    "172.16.0.1",
        "172.31.9.9",  "192.168.1.1",     "169.254.0.1", "100.64.0.1",      "224.0.0.1",   "255.255.255.255",
        "::1",         "[::1]",           "[::]",        "[fe80::1%eth0]",  "fd00::1",     "[::ffff:10.0.0.1]",
        "::127.0.0.1", "64:ff9b::7f00:1", "fec0::1",     "2002:c0a8:101::1"}) {
    EXPECT_TRUE(is_private_host(host)) << host;
  }
}

TEST(Origin, PublicHosts) {
  for (const char* host :
       {"example.com", "localhost.example.com", "10.example.com", "172.15.255.255", "172.32.0.0", "100.128.0.0",
        "192.169.0.0", "11.0.0.0", "[2001:db8::1]", "::ffff:203.0.113.1", "64:ff9b::203.0.113.1"}) {
    EXPECT_FALSE(is_private_host(host)) << host;
  }
}

TEST(Origin, IsTheSchemeTheHostAndThePort) {
  EXPECT_EQ(Origin::of("https://Example.com/a"), Origin::of("https://user@example.com:443/b"));
  EXPECT_NE(Origin::of("https://example.com"), Origin::of("http://example.com:443"));
  EXPECT_EQ(Origin::of("http://example.com:80@localhost/").host, "localhost");
}

}  // namespace
}  // namespace camber::tank
