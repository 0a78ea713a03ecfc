#include "base/text_decoder.h"

#include <iconv.h>

#include "base/error.h"
#include "base/os/descriptor.h"

namespace camber {
namespace {

std::shared_ptr<void> open_converter() {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");  // which reads the mark for the order of the bytes
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail(ErrorKind::Environment, "this system's iconv cannot read UTF-16 ({}); save the file as UTF-8", errno_text());
  }
  return {converter, iconv_close};
}

}  // namespace

std::optional<std::string> TextDecoder::decode(std::string_view piece) {
  if (!std::exchange(has_started_, true)) {
    if (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff")) from_utf16_ = open_converter();
    if (piece.starts_with("\xef\xbb\xbf")) piece.remove_prefix(3);
  }
  if (!from_utf16_) return std::string(piece);

  pending_ += piece;
  std::string text(2 * pending_.size(), '\0');
  char* from = pending_.data();
  char* to = text.data();
  size_t unread = pending_.size();
  size_t room = text.size();
  const size_t result = iconv(static_cast<iconv_t>(from_utf16_.get()), &from, &unread, &to, &room);
  if (result == static_cast<size_t>(-1) && errno != EINVAL) return std::nullopt;  // EINVAL: the next piece has the rest
  pending_.erase(0, pending_.size() - unread);
  text.resize(text.size() - room);
  return text;
}

std::optional<std::string> decoded_text(std::string_view bytes) {
  TextDecoder decoder;
  std::optional<std::string> text = decoder.decode(bytes);
  if (decoder.is_within_a_character()) return std::nullopt;
  return text;
}

}  // namespace camber
