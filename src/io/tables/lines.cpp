#include "io/tables/lines.h"

#include "base/error.h"

namespace camber::replay {
namespace {

constexpr size_t kLongestLine = size_t{1} << 24;

// No value that is read lies beyond the basic plane, so half of a surrogate pair need only keep a place.
void append_as_utf8(std::string& text, int unit) {
  if (unit < 0x80 || (unit >= 0xd800 && unit < 0xe000)) {
    text += unit < 0x80 ? static_cast<char>(unit) : '?';
    return;
  }
  if (unit >= 0x800) text += static_cast<char>(0xe0 | unit >> 12);
  text += static_cast<char>((unit >= 0x800 ? 0x80 : 0xc0) | (unit >> 6 & 0x3f));
  text += static_cast<char>(0x80 | (unit & 0x3f));
}

}  // namespace

Lines::Lines(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    reject("{}", error ? error.message() : "it is not a regular file");
  file_.open(path, std::ios::binary);
  if (!file_) reject("{}", errno_text());

  std::string start(4, '\0');
  file_.read(start.data(), std::ssize(start));
  if (start == "PK\3\4" || start == "\xd0\xcf\x11\xe0") reject("it looks like a workbook; save its sheet as CSV");
  if (start.starts_with("\xff\xfe")) units_ = Units::LittleEndian;
  if (start.starts_with("\xfe\xff")) units_ = Units::BigEndian;
  file_.clear();
  file_.seekg(units_ != Units::Bytes ? 2 : start.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

int Lines::next_unit() {
  const int first = file_.get();
  if (file_.bad()) fail(ErrorKind::Environment, "{}", errno_text());
  if (units_ == Units::Bytes || first < 0) return first;
  const int second = file_.get();
  if (second < 0) reject("it is cut off within a character");
  return units_ == Units::BigEndian ? first << 8 | second : second << 8 | first;
}

std::optional<std::string> Lines::next() {
  int unit = next_unit();
  if (after_return_ && unit == '\n') unit = next_unit();
  after_return_ = false;
  if (unit < 0) return std::nullopt;
  ++number_;
  std::string line;
  for (; unit >= 0 && unit != '\n' && unit != '\r'; unit = next_unit()) {
    if (line.size() > kLongestLine) reject("it is longer than {} bytes", kLongestLine);
    if (units_ == Units::Bytes) {
      line += static_cast<char>(unit);
    } else {
      append_as_utf8(line, unit);
    }
  }
  after_return_ = unit == '\r';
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
