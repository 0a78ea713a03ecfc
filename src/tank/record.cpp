#include "tank/record.h"

#include <algorithm>

#include "tank/member_json.h"
#include "tank/net/url.h"

namespace camber::tank {
namespace {

constexpr uint64_t kFormat = 1;

}  // namespace

bool Selector::matches(const Selector& entry) const {
  return name == entry.name && (version.empty() || version == entry.version) &&
         (variant.empty() || variant == entry.variant);
}

std::string Selector::describe() const {
  std::vector<std::string> parts;
  if (!version.empty()) parts.push_back("version " + in_quotes(version));
  if (!variant.empty()) parts.push_back("variant " + in_quotes(variant));
  return in_quotes(concealed(name)) + (parts.empty() ? "" : formatted(" ({})", joined(parts)));
}

std::string Query::key() const {
  const std::array parts = {layout, source, wanted.name, wanted.version, wanted.variant, machine};
  return sha256_of(joined(parts, std::string_view("\0", 1)));
}

bool is_behind(const Record& previous, const std::vector<Record>& entries) {
  const auto current = std::ranges::find(entries, previous.query, &Record::query);
  return current == entries.end() || current->offer.id != previous.offer.id ||
         current->offer.revision != previous.offer.revision;
}

std::string serialise(const Record& record) {
  const auto& [query, offer, contents, is_rolled_back] = record;
  Json json = {{"format", kFormat},          {"layout", query.layout},
               {"source", query.source},     {"wanted", json_of(query.wanted)},
               {"machine", query.machine},   {"entry", json_of(offer.id)},
               {"meta", offer.meta},         {"revision", offer.revision},
               {"manifest", offer.manifest}, {"members", json_of(contents.members)},
               {"details", contents.details}};
  if (is_rolled_back) json["rolled_back"] = true;
  json["checksum"] = sha256_of(canonical(json));
  return json.dump(1) + "\n";
}

Record parse_record(std::string_view text) {
  Json json = parse_document(text, "the record");
  const auto checksum = member<std::string>(json, "checksum");
  json.erase("checksum");
  if (checksum != sha256_of(canonical(json))) reject("its checksum is wrong");
  if (member<uint64_t>(json, "format") > kFormat) throw NewerFormat("a newer camber wrote it");

  const auto text_of = [&](const char* key) { return member<std::string>(json, key); };
  return {{text_of("layout"), text_of("source"), selector_of(member<Json>(json, "wanted")), text_of("machine")},
          {selector_of(member<Json>(json, "entry")), member<Properties>(json, "meta"), text_of("revision"),
           text_of("manifest")},
          {members_of(json, "members"), member<Properties>(json, "details")},
          member_or<bool>(json, "rolled_back")};
}

}  // namespace camber::tank
