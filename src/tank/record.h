// What the cache keeps about each thing that was pulled, whatever the layout of the store that it came from.
#pragma once

#include <vector>

#include "artifact/plan.h"
#include "tank/digest.h"

namespace camber::tank {

// Picks entries by name. An empty version or variant is left open.
struct Selector {
  std::string name;
  std::string version;
  std::string variant;

  bool matches(const Selector& entry) const;
  std::string describe() const;  // "'driving' (version '3', variant 'big')"
  auto operator<=>(const Selector&) const = default;
};

// What a pull asks for. The cache has at most one record for each, and an update replaces it.
struct Query {
  std::string layout;
  std::string source;
  Selector wanted;
  std::string machine;  // the device or target, if one was named

  std::string key() const;
  bool operator==(const Query&) const = default;
};

// One entry of a store.
struct Offer {
  Selector id;
  Properties meta;
  std::string revision;  // changes whenever the entry's files do
  std::string manifest;  // all that its layout needs to fetch it again, in UTF-8
};

struct Member {
  std::string name;
  Digest digest;

  bool operator==(const Member&) const = default;
};

// A detail that replaces the first member's name in the path that a pull gives. Empty means the members' folder.
inline constexpr const char* kPathDetail = "path";

struct Contents {
  std::vector<Member> members;  // a pull gives the path of the first
  Properties details;           // whatever else the layout has to say
};

struct Record {
  Query query;
  Offer offer;
  Contents contents;
  bool is_rolled_back = false;  // so only an update may lead to another version
};

// Whether going back to a previous record would change anything. An update may have led to it again.
bool is_behind(const Record& previous, const std::vector<Record>& entries);

// A record that a later release wrote.
class NewerFormat : public Error {
 public:
  explicit NewerFormat(const std::string& message) : Error(ErrorKind::Environment, message) {}
};

// JSON, with a format number and a checksum. Parsing rejects one that is damaged.
std::string serialise(const Record& record);
Record parse_record(std::string_view text);

}  // namespace camber::tank
