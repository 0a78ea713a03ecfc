#include "tank/digest.h"

#include <openssl/evp.h>

#include <array>
#include <charconv>

#include "tank/disk.h"

namespace camber::tank {

Hasher::Hasher(const char* algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* method = EVP_get_digestbyname(algorithm);
  if (!context_ || method == nullptr || EVP_DigestInit_ex(context_.get(), method, nullptr) != 1) {
    fail(ErrorKind::Environment, "this machine's OpenSSL does not offer {}", algorithm);
  }
}

void Hasher::add(std::span<const std::byte> bytes) {
  ensure(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "a hash takes any bytes");
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash = {};
  unsigned length = 0;
  ensure(EVP_DigestFinal_ex(context_.get(), hash.data(), &length) == 1, "a hash can be finished");
  return to_hex({reinterpret_cast<const char*>(hash.data()), length});
}

std::string sha256_of(std::string_view text) {
  Hasher hasher;
  hasher.add(bytes_of(text));
  return hasher.finish();
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> hash_of_file(const Path& path, const char* algorithm) {
  const Descriptor file = open_regular_file(path);
  if (!file) return std::nullopt;
  Hasher hasher(algorithm);
  const bool is_read = read_range(file, 0, size_of(file), [&](std::span<const std::byte> block) { hasher.add(block); });
  return is_read ? std::optional(hasher.finish()) : std::nullopt;
}

std::optional<Digest> digest_of_file(const Path& path) {
  const std::optional<std::string> sha256 = hash_of_file(path, "SHA256");
  std::error_code error;
  const uint64_t size = file_size(path, error);
  if (!sha256 || error) return std::nullopt;
  return Digest{size, *sha256};
}

std::string to_hex(std::string_view bytes) {
  return joined(bytes, "", [](char byte) { return formatted("{:02x}", static_cast<unsigned char>(byte)); });
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* pair = hex.begin(); pair != hex.end(); pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  return bytes.substr(0, size - padding);
}

}  // namespace camber::tank
