#include "tank/tree/keys.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>

#include "tank/digest.h"

namespace camber::tank {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// Gives null for anything but an Ed25519 key of the kind that `read` reads.
Key read_key(const Path& pem, decltype(&PEM_read_bio_PUBKEY) read) {
  const SharedBytes bytes = map_file(pem);
  const std::string_view text = bytes.text().substr(0, 1 << 16);
  const std::unique_ptr<BIO, decltype(&BIO_free)> stream(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())),
                                                         BIO_free);
  pem_password_cb* const ask_nobody = [](char*, int, int, void*) { return -1; };
  const Key key(stream ? read(stream.get(), nullptr, ask_nobody, nullptr) : nullptr, EVP_PKEY_free);
  return key && EVP_PKEY_id(key.get()) == EVP_PKEY_ED25519 ? key : nullptr;
}

std::string public_part_of(const Key& key) {
  std::array<unsigned char, 32> raw = {};
  size_t size = raw.size();
  ensure(EVP_PKEY_get_raw_public_key(key.get(), raw.data(), &size) == 1, "an Ed25519 key has a public part");
  return to_hex({reinterpret_cast<const char*>(raw.data()), size});
}

}  // namespace

std::string read_public_key(const Path& pem) {
  if (const Key key = read_key(pem, PEM_read_bio_PUBKEY)) return public_part_of(key);
  reject("{} is {}; openssl pkey -in KEY.pem -pubout writes one", quoted_path(pem),
         read_key(pem, PEM_read_bio_PrivateKey) ? "a private key, not a public one" : "not an Ed25519 public key");
}

bool is_signed_by(const std::string& public_key, std::string_view message, const std::string& signature) {
  const std::string raw_key = from_hex(public_key).value_or("");
  const std::string raw_signature = from_hex(signature).value_or("");
  const Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, unsigned_data(raw_key), raw_key.size()),
                EVP_PKEY_free);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return key && context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(context.get(), unsigned_data(raw_signature), raw_signature.size(), unsigned_data(message),
                          message.size()) == 1;
}

SigningKey::SigningKey(const Path& pem) : key_(read_key(pem, PEM_read_bio_PrivateKey)) {
  if (key_) return;
  reject("{} is not an Ed25519 private key without a passphrase; openssl genpkey -algorithm ed25519 writes one",
         quoted_path(pem));
}

std::string SigningKey::public_key() const { return public_part_of(key_); }

std::string SigningKey::sign(std::string_view message) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, 64> signature = {};
  size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, unsigned_data(message), message.size()) != 1) {
    fail(ErrorKind::Environment, "this machine's OpenSSL cannot sign with Ed25519");
  }
  return to_hex({reinterpret_cast<const char*>(signature.data()), size});
}

}  // namespace camber::tank
