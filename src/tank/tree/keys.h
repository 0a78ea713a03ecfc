// Ed25519 keys, in PEM files as `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write them.
#pragma once

#include <memory>
#include <string>

#include "base/files.h"

struct evp_pkey_st;

namespace camber::tank {

// Public keys and signatures are in hex.
std::string read_public_key(const Path& pem);
bool is_signed_by(const std::string& public_key, std::string_view message, const std::string& signature);

class SigningKey {
 public:
  explicit SigningKey(const Path& pem);

  std::string public_key() const;
  std::string sign(std::string_view message) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace camber::tank
