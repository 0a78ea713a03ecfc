// The parts that manifests and records share.
#pragma once

#include "tank/disk.h"
#include "tank/json.h"
#include "tank/record.h"

namespace camber::tank {

inline Json json_of(const Selector& selector) {
  return {{"name", selector.name}, {"version", selector.version}, {"variant", selector.variant}};
}

inline Selector selector_of(const Json& json) {
  return {member<std::string>(json, "name"), member<std::string>(json, "version"),
          member<std::string>(json, "variant")};
}

inline Json json_of(const Member& file) {
  return {{"name", file.name}, {"size", file.digest.size}, {"sha256", file.digest.sha256}};
}

inline Member member_of(const Json& json) {
  Member file = {member<std::string>(json, "name"),
                 {member<uint64_t>(json, "size"), member<std::string>(json, "sha256")}};
  if (!is_safe_name(file.name)) reject("{} is not a name that a file in the cache may have", in_quotes(file.name));
  if (!is_sha256(file.digest.sha256)) reject("{} is not a SHA-256 hash", in_quotes(file.digest.sha256));
  return file;
}

inline Json json_of(const std::vector<Member>& files) {
  Json list = Json::array();
  for (const Member& file : files) list.push_back(json_of(file));
  return list;
}

inline std::vector<Member> members_of(const Json& object, const char* key) {
  std::vector<Member> files;
  for (const Json& listed : member<std::vector<Json>>(object, key)) files.push_back(member_of(listed));
  return files;
}

}  // namespace camber::tank
