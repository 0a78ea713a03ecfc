#include "tank/json.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/foreign_files.h"
#include "base/text_decoder.h"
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

}  // namespace

Json parse_document(std::string_view text, std::string_view origin) {
  std::string fault;
  try {
    Json json = Json::parse(decoded_text(text).value_or(std::string(text)));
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
