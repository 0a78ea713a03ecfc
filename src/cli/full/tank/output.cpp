#include "cli/full/tank/output.h"

#include "cli/console.h"
#include "tank/member_json.h"

namespace camber::cli {
namespace {

using tank::Json;

void print(const Json& json) { print_line("{}", json.dump(2, ' ', true, Json::error_handler_t::replace)); }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json describe(const tank::Offer& offer, const std::string& layout, const std::string& source) {
  Json json = tank::json_of(offer.id);
  json.update({{"meta", offer.meta}, {"layout", layout}, {"source", source}});
  return json;
}

Json describe(const tank::Record& record) { return describe(record.offer, record.query.layout, record.query.source); }

}  // namespace

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return formatted("{} B", bytes);
  const int unit = std::min<int>((std::bit_width(bytes) - 1) / 10, 3);
  return formatted("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * unit), " KMG"[unit]);
}

void print_json(const Pulled& pulled) {
  Json json = describe(pulled.record);
  json["path"] = pulled.path.string();
  json["details"] = pulled.record.contents.details;
  for (const auto& [name, path] : pulled.files) json["files"][name] = path.string();
  print(json);
}

void print_json(const std::vector<tank::Row>& rows) {
  Json list = Json::array();
  for (const tank::Row& row : rows) {
    list.emplace_back(describe(row.offer, row.layout, row.source))
        .update({{"latest", row.is_latest},
                 {"download_size", or_null(row.download_size)},
                 {"runs_here", !row.obstacle},
                 {"why_not", or_null(row.obstacle)},
                 {"state", name_of(row.state)},
                 {"pinned", row.is_pinned},
                 {"yanked", row.is_yanked},
                 {"previous", or_null(row.previous)},
                 {"path", row.path ? Json(row.path->string()) : Json()}});
  }
  print(list);
}

void print_json(const std::vector<tank::Finding>& findings) {
  Json list = Json::array();
  for (const auto& [record, damaged] : findings) {
    list.emplace_back(record ? describe(*record) : Json::object())["damaged"] =
        std::vector<std::string>(damaged.begin(), damaged.end());
  }
  print(list);
}

ExitStatus report(const tank::Mismatch& mismatch) {
  write_to_stderr(formatted("camber: error: {}\n", mismatch.what()));
  return ExitStatus::Mismatch;
}

}  // namespace camber::cli
