#include <nlohmann/json.hpp>

#include "base/error.h"
#include "io/tables/table.h"

namespace camber::replay {
namespace {

using Json = nlohmann::json;

// A number prints as the shortest text that reads back the same.
std::string text_of(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "[...]" : "{...}";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Row row_of(std::string_view line) {
  const Json object = Json::parse(line, nullptr, false);
  if (!object.is_object()) {
    // Python's json module writes these.
    const bool has_no_number =
        line.find("NaN") != std::string_view::npos || line.find("Infinity") != std::string_view::npos;
    reject("it is not one JSON object{}: {}", has_no_number ? ", as JSON has no NaN or Infinity" : "",
           in_quotes(line.substr(0, 60)));
  }
  Row row;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (!member->is_array()) {
      row.push_back({member.key(), text_of(*member)});
      continue;
    }
    for (size_t i = 0; i < member->size(); ++i) {
      row.push_back({formatted("{}[{}]", member.key(), i), text_of((*member)[i])});
    }
  }
  return row;
}

}  // namespace

RowReader json_rows(Lines& lines) {
  return [&lines]() -> std::optional<Row> {
    while (const std::optional<std::string> line = lines.next()) {
      if (!trimmed(*line).empty()) return row_of(*line);
    }
    return std::nullopt;
  };
}

}  // namespace camber::replay
