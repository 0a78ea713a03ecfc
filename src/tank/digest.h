// Cryptographic hashes of text and of files, in little memory.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/files.h"

struct evp_md_ctx_st;

namespace camber::tank {

// What the cache knows a file by.
struct Digest {
  uint64_t size = 0;
  std::string sha256;  // in lower-case hex

  bool operator==(const Digest&) const = default;
};

class Hasher {
 public:
  explicit Hasher(const char* algorithm = "SHA256");  // as OpenSSL names it

  void add(std::span<const std::byte> bytes);
  std::string finish();  // in lower-case hex

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256_of(std::string_view text);
bool is_sha256(std::string_view text);

// Both give nothing for what cannot be read as a regular file.
std::optional<std::string> hash_of_file(const Path& path, const char* algorithm);
std::optional<Digest> digest_of_file(const Path& path);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace camber::tank
