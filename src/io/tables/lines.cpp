#include "io/tables/lines.h"

#include "base/error.h"

namespace camber::replay {
namespace {

constexpr size_t kLongestLine = size_t{1} << 24;

}  // namespace

Lines::Lines(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    reject("{}", error ? error.message() : "it is not a regular file");
  file_.open(path, std::ios::binary);
  if (!file_) reject("{}", errno_text());
  decode_more();
  if (text_.starts_with("PK\3\4") || text_.starts_with("\xd0\xcf\x11\xe0")) {
    reject("it looks like a workbook; save its sheet as CSV");
  }
}

bool Lines::decode_more() {
  std::string piece(size_t{1} << 16, '\0');
  file_.read(piece.data(), std::ssize(piece));
  if (file_.bad()) fail(ErrorKind::Environment, "{}", errno_text());
  piece.resize(file_.gcount());
  if (piece.empty() && decoder_.is_within_a_character()) reject("it is cut off within a character");
  std::optional<std::string> text = decoder_.decode(piece);
  if (!text) reject("it starts as UTF-16 does, but is not that; save it as UTF-8");
  text_ = std::move(*text);
  position_ = 0;
  return !piece.empty();
}

int Lines::next_byte() {
  while (position_ == text_.size()) {
    if (!decode_more()) return -1;
  }
  return static_cast<unsigned char>(text_[position_++]);
}

std::optional<std::string> Lines::next() {
  int byte = next_byte();
  if (after_return_ && byte == '\n') byte = next_byte();
  after_return_ = false;
  if (byte < 0) return std::nullopt;
  ++number_;
  std::string line;
  for (; byte >= 0 && byte != '\n' && byte != '\r'; byte = next_byte()) {
    if (line.size() > kLongestLine) reject("it is longer than {} bytes", kLongestLine);
    line += static_cast<char>(byte);
  }
  after_return_ = byte == '\r';
  return line;
}

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\xc2\xa0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace camber::replay
