#include "tank/json.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/foreign_files.h"
#include "tank/observer.h"

namespace camber::tank {
namespace {

// Copying and printing recurse, so depth must be bounded.
constexpr int kDeepestNesting = 32;

bool is_deeper_than(const Json& json, int levels) {
  if (!json.is_structured()) return false;
  const auto is_too_deep = [&](const Json& child) { return is_deeper_than(child, levels - 1); };
  return levels == 0 || std::any_of(json.begin(), json.end(), is_too_deep);
}

Json parse_any_encoding(std::string_view text) {
  const bool is_big_endian = text.starts_with("\xfe\xff");
  if (!is_big_endian && !text.starts_with("\xff\xfe")) return Json::parse(text);
  std::u16string units;
  for (size_t at = 2; at + 1 < text.size(); at += 2) {
    const auto byte = [&](bool is_second) { return static_cast<unsigned char>(text[at + is_second]); };
    units += static_cast<char16_t>(byte(!is_big_endian) << 8 | byte(is_big_endian));
  }
  return Json::parse(units);
}

}  // namespace

Json parse_document(std::string_view text, std::string_view origin) {
  std::string fault;
  try {
    Json json = parse_any_encoding(text);
    if (json.is_object() && !is_deeper_than(json, kDeepestNesting)) return json;
    fault = json.is_object() ? "nested too deeply" : "JSON, but not an object";
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    const std::optional<std::string> kind = describe_foreign_file(bytes_of(text));
    fault = kind ? kind->substr(0, kind->find(';'))  // without the cure, which is meant for models
                 : formatted("not JSON ({})", printable(cause.substr(cause.find(' ') + 1, 200)));
  }
  throw Unavailable(formatted("cannot read {}: it is {}", in_quotes(origin), fault));
}

}  // namespace camber::tank
